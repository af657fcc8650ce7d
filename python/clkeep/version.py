"""The release of PyOpenCL whose interface clkeep offers.

Dependants compare these to choose which calls to make. clkeep's own version is
`clkeep.__version__`.
"""

VERSION = (2026, 1, 5)
VERSION_STATUS = ""
VERSION_TEXT = ".".join(map(str, VERSION)) + VERSION_STATUS
