"""Runs the rules on a world, and puts what they find in order."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from worldhost import PluginError, load_world
from worldhost.command import failing_line, printable
from worldhost.lint import Finding, Severity, Subject
from worldhost_lints.catalog import Catalog, InstalledRule
from worldhost_lints.code import code_object
from worldhost_lints.ignores import ignored_codes
from worldhost_lints.loading import load_finding, shown_path


@dataclass(frozen=True)
class Report:
    """A finding as it is shown."""

    code: str
    severity: Severity
    path: str
    line: int | None
    message: str
    fix: str

    def __str__(self) -> str:
        place = self.path if self.line is None else f"{self.path}:{self.line}"
        return printable(f"{self.code} {self.severity} {place}  {self.message}  fix: {self.fix}")


def check_world(name: str, catalog: Catalog, openapi: Path | None = None) -> list[Report]:
    """Every finding for the world called `name`, by code, file and line."""
    try:
        subject = Subject(load_world(name), name, openapi=openapi)
    except PluginError as error:
        return [not_loaded(error, name)]

    ignored = cache(ignored_codes)
    reports = []
    for code, installed in catalog.rules.items():
        if not installed.enabled:
            continue
        try:
            for finding in _findings(installed, subject):
                if code not in ignored(Path(finding.path or "")).get(finding.line or 1, ()):
                    reports.append(_report(code, installed.severity, finding))
        except (Exception, SystemExit) as error:
            reports.append(_report(code, "error", _crash(installed, error)))
    return sorted(dict.fromkeys(reports), key=lambda each: (each.code, each.path, each.line or 0))


def not_loaded(error: PluginError, name: str | None = None) -> Report:
    return _report("WH501", "error", load_finding(error, name))


def _findings(installed: InstalledRule, subject: Subject) -> Iterator[Finding]:
    for finding in installed.rule.check(subject) or ():
        if not isinstance(finding, Finding):
            raise TypeError(f"a check must yield worldhost.lint.Finding, not {finding!r:.60}")
        if finding.path is None:
            yield Finding(finding.message, finding.fix, *subject.world.origin)
        else:
            # A relative path is read from the working folder if it is there, else the package's.
            path = (
                Path(finding.path) if Path(finding.path).exists() else subject.root / finding.path
            )
            line = None if finding.line is None else int(finding.line)
            yield Finding(finding.message, finding.fix, path, line)


def _crash(installed: InstalledRule, error: BaseException) -> Finding:
    code = installed.rule.code
    place = failing_line(error)
    if place is None or place[0] == __file__:
        written = code_object(installed.rule.check)
        place = (written.co_filename, written.co_firstlineno) if written else (__file__, 1)
    return Finding(
        f"rule {code} of {installed.distribution} crashed: {type(error).__name__}: {error}",
        f'report it to {installed.distribution}, or set disable = ["{code}"] under [lints]',
        *place,
    )


def _report(code: str, severity: Severity, finding: Finding) -> Report:
    message, fix = (" ".join(str(text).splitlines()) for text in (finding.message, finding.fix))
    return Report(code, severity, shown_path(finding.path or "."), finding.line, message, fix)
