"""The `user-tasks` benchmark: the five tasks of Yoon et al. (NAACL 2024) for simulated users.

`benchmark` makes the cases, `respondents` answers them as a simulator or a baseline, and `examiner` grades that.
"""
