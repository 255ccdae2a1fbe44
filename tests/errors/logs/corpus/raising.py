"""Runs small programs with known bugs, and collects what their runtimes print.

Each text file is a program: its files follow one another, each after a line of `--- PATH`. A program takes a
seed, and prints a line of JSON for each bug on each call path.
"""

import json
import re
import subprocess
import sys
from pathlib import Path
from random import Random

HERE = Path(__file__).parent
RELEASES = {"1.9.0": "releases/20270104093000", "1.10.0": "builds/9f3c2ab"}
QUICK_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:MaxJavaStackTraceDepth=100"]
COMMANDS = {
    "python": [sys.executable, "main.py"],
    "node": ["node", "main.js"],
    "java": ["java", *QUICK_JVM, "Main"],
}
# These renumber the lambdas and anonymous classes after them.
ADDED_JAVA = "Runnable added{0} = () -> {{}}; Object more{0} = new Object() {{}};"


def raised_logs(corpus, folder, seed):
    """Records with the true `bug` in each. All of a language's share a service and a code."""
    chance, logs = Random(seed), []
    for language, command in COMMANDS.items():
        for number, (release, path) in enumerate(RELEASES.items()):
            home = folder / corpus / language / path
            files = _deploy((HERE / corpus / f"{language}.txt").read_text(), home, number, chance)
            if language == "java":
                subprocess.run(["javac", *(f"-J{each}" for each in QUICK_JVM), *files], check=True, cwd=home)
            run = [*command, str(chance.randrange(10**6))]
            printed = subprocess.run(run, check=True, cwd=home, stdout=subprocess.PIPE, timeout=300).stdout
            for line in map(json.loads, printed.splitlines()):
                where = {"bug": f"{language}: {line['bug']}", "endpoint": f"/{line.pop('path')}"}
                logs.append(line | where | {"service_name": language, "release": release})
    return logs


def _deploy(program, home, additions, chance):
    """Every release has its lines in other places."""
    _, *parts = re.split(r"^--- (\S+)\n", program, flags=re.MULTILINE)
    for name, source in zip(parts[::2], parts[1::2], strict=True):
        moved = re.sub(r"\n\n", lambda _: "\n" * chance.randint(2, 9), f"\n\n{source}")
        added = "\n".join(map(ADDED_JAVA.format, range(additions)))
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(moved.replace("// A release adds code here.", added))
    return parts[::2]
