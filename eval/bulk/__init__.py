"""Answering a file of requests into a file of answers.

`api` has `recommend_many`. `requests` reads the one file and `output` writes the other. In between, `worker` answers,
and `journal` keeps the answers so that a run can resume.
"""
