"""Describes one run of a command in RDF."""

import hashlib
import os
import re
import shlex
import signal
import socket
import subprocess
import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pyoxigraph import Literal, NamedNode

from kg.cli.recording.child import Completion
from kg.model.caller import local_user
from kg.rdf import iris
from kg.rdf.terms import Term, moment
from kg.rdf.vocabulary import DCT, KG, PROV, RDF, RDFS, XSD
from kg.values.masking import mask_command

_INTERPRETER = re.compile(r"(python|pypy)[\d.]*|(ba|z|da)?sh|Rscript|node|ruby|perl|julia")


@dataclass(frozen=True)
class Process:
    """What stays the same from one run of a script to the next."""

    node: NamedNode
    label: str
    revision: str | None


def shown_command(words: Sequence[str], environment: Mapping[str, str]) -> list[str]:
    return [_printable(word) for word in mask_command(words, environment)]


def process_of(words: Sequence[str]) -> Process:
    """Identify a script by its path; a module, inline code or another program by name and working folder."""
    program, folder = Path(words[0]).name, Path.cwd()
    script, label = words[0] if "/" in words[0] else None, program
    if _INTERPRETER.fullmatch(program):
        script = None
        for word, following in zip(words[1:], (*words[2:], ""), strict=False):
            if word in ("-m", "-c", "-e"):
                code = hashlib.sha256(following.encode()).hexdigest()[:8]
                label = following if word == "-m" else f"{program} {word} {code}"
                break
            if os.path.isfile(word):  # noqa: PTH113 (Path's own raises on a long word)
                script = word
                break
    if script:
        folder, label = Path(script).resolve().parent, Path(script).resolve().name
    return Process(iris.named("script", _printable(str(folder)), label), label, _revision(folder))


def operation(
    words: Sequence[str],
    process: Process,
    completion: Completion,
    inputs: Iterable[str],
    outputs: Iterable[str],
    doubts: Iterable[str],
) -> str:
    """Describe the run as an Operation, in N-Triples."""
    name = str(uuid.uuid4())
    run, agent = iris.named("run", name), iris.named("agent", user := _printable(local_user()))
    stopped = completion.code in (-signal.SIGINT, -signal.SIGTERM, -signal.SIGHUP)
    cause = f"exit status {completion.code}" if completion.code > 0 else f"signal {-completion.code}"
    facts: list[tuple[NamedNode, Term | None]] = [
        (RDF.type, KG.Operation),
        (RDFS.label, Literal(process.label)),
        (DCT.identifier, Literal(name)),
        (KG.operationType, process.node),
        (PROV.wasAssociatedWith, agent),
        (KG.command, Literal(shlex.join(words))),
        (KG.worker, Literal(socket.gethostname())),
        (KG.codeRevision, Literal(process.revision) if process.revision else None),
        (PROV.startedAtTime, moment(completion.started)),
        (PROV.endedAtTime, moment(completion.ended)),
        (KG.status, Literal("aborted" if stopped else "failed" if completion.code else "completed")),
        (KG.errorMessage, Literal(f"the command ended with {cause}") if completion.code else None),
        (KG.exitStatus, Literal(completion.exit_status)),
        (KG.peakMemory, Literal(completion.peak_memory)),
        (KG.cpuTime, Literal(f"{completion.cpu_time:.3f}", datatype=XSD.decimal)),
        *((KG.unknownLineage, Literal(f"files may have been missed: {_printable(each)}")) for each in sorted(doubts)),
        *((KG.input, NamedNode(each)) for each in sorted(inputs)),
        *((KG.output, NamedNode(each)) for each in sorted(outputs)),
    ]
    lines = [f"{run} {predicate} {value} .\n" for predicate, value in facts if value is not None]
    for node, kind, label in ((process.node, KG.OperationType, process.label), (agent, KG.Agent, user)):
        lines += [f"{node} {RDF.type} {kind} .\n", f"{node} {RDFS.label} {Literal(label)} .\n"]
    return "".join(lines)


def _printable(text: str) -> str:
    return os.fsencode(text).decode("utf-8", "backslashreplace")


def _revision(folder: Path) -> str | None:
    with suppress(OSError, subprocess.SubprocessError):
        words = ["git", "-C", str(folder), "rev-parse", "--verify", "HEAD"]
        asked = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=10, check=True)
        return asked.stdout.strip()
    return None
