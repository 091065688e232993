import subprocess
import time
from pathlib import Path


def is_gone(pid):
    """Ended, whether or not anything has reaped it yet."""
    for _ in range(100):
        stat = Path(f"/proc/{pid}/stat")
        if Path("/proc/self").exists():
            state = stat.read_text().rpartition(")")[2].strip() if stat.exists() else ""
        else:
            state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
        if state[:1] in ("", "Z"):
            return True
        time.sleep(0.05)
    return False
