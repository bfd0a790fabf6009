from pathlib import Path

NIST = Path(__file__).parent
