"""symboot check"""

import argparse
import os
import re
from pathlib import Path

from symboot.claims import publish
from symboot.claims.files import Claim, read_claims
from symboot.claims.verdict import ERROR, VERDICTS, Verdict
from symboot.cli import options, output
from symboot.errors import InputError
from symboot.support.files import write_whole
from symboot.support.lines import complain
from symboot.support.progress import track


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources", nargs="+", metavar="FILE", help='a claims file, a folder of them, or a statement: "A ~ B"'
    )
    options.add_model(parser, default=None)
    options.add_resamples(parser)
    options.add_over(parser, "of a parameter or a ratio")
    parser.add_argument(
        "--simulate", type=int, metavar="D", help="also hold both sides to a simulation at dimension D"
    )
    parser.add_argument(
        "--expect", choices=VERDICTS, help="pass only on this verdict; proved meets supported"
    )
    parser.add_argument(
        "--macros", metavar="FILE", help=r"define \symbootclaim{label} for each claim that holds"
    )
    parser.add_argument("--certificate", action="store_true", help="print the proof of each inequality")
    options.add_output(parser, "text", "json", "github")


def _is_statement(source: str) -> bool:
    relation = re.search(
        r"[~=<>∼≃→≤≥≡⩽⩾⟶]|\\(sim(eq)?|[lg](t|eq?|eqslant)|equiv|to|\w*rightarrow)(\b|\d)", source
    )
    return bool(relation) and not source.endswith(".toml") and not os.path.exists(source)


def _claims(source: str, arguments: argparse.Namespace) -> list[Claim]:
    entry = {key: getattr(arguments, key) for key in ("model", *options.MODEL_PARTS, "expect", "resamples")}
    entry |= {"set": options.settings(arguments), "over": options.ranges(arguments)}
    entry["simulate"] = None if arguments.simulate is None else {"d": arguments.simulate}
    entry = {key: value for key, value in entry.items() if value not in (None, {})}
    if _is_statement(source):
        return [Claim(entry | {"claim": source.strip()}, {}, "", 0)]
    if entry:
        raise InputError(
            f"{source}: --{next(iter(entry))} is for a statement; in a file, give it in the claim"
        )
    in_folder = sorted(Path(source).glob("**/*.claims.toml")) if os.path.isdir(source) else []
    return [claim for path in in_folder or [Path(source)] for claim in read_claims(path)]


def run(arguments: argparse.Namespace) -> int:
    for target in filter(None, (arguments.macros, arguments.output)):
        if target.endswith(".toml") or target in arguments.sources:
            raise InputError(f"{target} would be overwritten, and looks like a claims file; name another")
    verdicts: list[Verdict] = []
    for source in arguments.sources:
        try:
            claims = _claims(source, arguments)
        except InputError as error:
            verdicts.append(Verdict(ERROR, str(error), label=source, file=source))
            complain(error)
            continue
        for verdict in map(Claim.check, track(claims, len(claims), "checking")):
            verdicts.append(verdict if verdict.file else verdict.but(file=None, line=None))
            if verdict.verdict == ERROR:
                place = f"{verdict.file}:{verdict.line}: claim '{verdict.label}': " if verdict.file else ""
                complain(f"{place}{verdict.reason}")

    judged = [verdict for verdict in verdicts if verdict.verdict != ERROR]
    if arguments.format == "json":
        output.emit(arguments, output.as_json([verdict.record() for verdict in verdicts]))
    elif arguments.format == "github":
        annotations = [publish.annotation(verdict) for verdict in verdicts if not verdict.ok]
        output.emit(arguments, "\n".join([publish.summary(verdicts, arguments.certificate), *annotations]))
    elif judged:
        output.emit(arguments, publish.summary(verdicts, arguments.certificate))
    if arguments.macros:
        from symboot.report.macros import macros  # Jinja is slow to import

        write_whole(arguments.macros, macros(verdicts))
    return 2 if len(judged) < len(verdicts) else 0 if all(verdicts) else 1
