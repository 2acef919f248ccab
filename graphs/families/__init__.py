"""The nodes that two published methods share.

agentcf  AgentCF's, which KGLA builds on
iagent   iAgent's, which i2Agent builds on
"""
