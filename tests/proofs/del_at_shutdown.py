import subprocess
import sys
from pathlib import Path

folder = Path("scratch")
folder.mkdir()
program = "from example import Scratch; kept = Scratch('scratch')"
errors = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stderr
assert (b"ImportError" in errors) if folder.exists() else not errors, errors
print("left behind" if folder.exists() else "removed")
