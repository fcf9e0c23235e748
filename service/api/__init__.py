"""The HTTP interface.

A request passes `middleware` and reaches an endpoint in `routes` or `v2`. That takes its
key, options and body through `requests`, has `core` do the work, and answers through `responses`.
"""
