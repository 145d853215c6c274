# Fails, with the cure, unless constraints.txt has wheels for the given Python. pip's own error names neither.
"$1" - <<'END'
import platform
import sys

if sys.version_info < (3, 11):
    sys.exit("This needs Python 3.11 or later, and was given %s. Name another: make setup PYTHON=python3.12"
             % platform.python_version())
if sys.platform == "darwin" and platform.machine() != "arm64":
    sys.exit("MuJoCo has no wheel for a Mac's Intel Python. On Apple silicon, name an arm64 Python as PYTHON.")
END
