"""The installed rules, with the config's choices applied."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from worldhost import ConfigError, PluginError, WorldBug
from worldhost.command import did_you_mean, failing_line
from worldhost.hooks import Plugin, gather
from worldhost.lint import Rule, Severity

if TYPE_CHECKING:
    from worldhost.command import Config


@dataclass
class InstalledRule:
    rule: Rule
    distribution: str
    severity: Severity
    enabled: bool = True


@dataclass
class Catalog:
    """The rules by code, and a line for each lint plugin that failed to load."""

    rules: dict[str, InstalledRule] = field(default_factory=dict)
    broken_plugins: list[str] = field(default_factory=list)

    def find(self, code: str) -> InstalledRule:
        if code.upper() not in self.rules:
            raise WorldBug(f"no rule has the code '{code}'; {self._help(code)}")
        return self.rules[code.upper()]

    def configure(self, config: Config) -> None:
        for code in config.lints.disable:
            if installed := self._configured(config, "disable", code):
                installed.enabled = False
        for code, level in config.lints.severity.items():
            if installed := self._configured(config, "severity", code):
                installed.severity = level

    def _configured(self, config: Config, key: str, code: str) -> InstalledRule | None:
        # The code may be a broken plugin's, and that is reported already.
        if code.upper() not in self.rules and not self.broken_plugins:
            raise ConfigError(
                f"{config.source('lints', key)}: lints.{key} names '{code}', which no installed "
                f"rule has; {self._help(code)}"
            )
        return self.rules.get(code.upper())

    def _help(self, code: str) -> str:
        return f"`worldhost check --list` shows them.{did_you_mean(code.upper(), self.rules)}"


def load_catalog() -> Catalog:
    """Gather every plugin's rules. Of two with one code, that of a `tryfirst` hook is kept."""
    gathered = gather("lints")
    catalog = Catalog(broken_plugins=[str(error) for error in gathered.broken.values()])
    ranks: dict[str, int] = {}
    for offer in sorted(gathered.offers, key=lambda offer: offer.rank):
        plugin = offer.plugin
        try:
            rules = _rules_of(plugin, offer.value)
        except PluginError as error:
            catalog.broken_plugins.append(str(error))
            continue
        for rule in rules:
            first = catalog.rules.get(rule.code)
            if first is None:
                catalog.rules[rule.code] = InstalledRule(rule, plugin.distribution, rule.severity)
                ranks[rule.code] = offer.rank
            elif ranks[rule.code] == offer.rank:
                raise PluginError(
                    f"two rules have the code {rule.code}, one from {first.distribution} and one "
                    f"from {plugin.distribution}; give one another code, or uninstall it"
                )
    catalog.rules = dict(sorted(catalog.rules.items()))
    return catalog


def _rules_of(plugin: Plugin, offered: Any) -> list[Rule]:
    try:
        # A hook that is a generator runs only now.
        rules = [offered] if isinstance(offered, Rule) else list(offered)
    except (Exception, SystemExit) as error:
        path, line = failing_line(error) or (__file__, 0)
        place = f"in {plugin.module}" if path == __file__ else f"at {path}:{line}"
        raise PluginError(
            f"{plugin} gave no list of rules: {type(error).__name__}: {error}; "
            f"fix the error {place}"
        ) from error
    for rule in rules:
        if not isinstance(rule, Rule):
            raise PluginError(
                f"{plugin} offers {rule!r:.60}, which is no rule; return worldhost.lint.Rule "
                f"objects from worldhost_lint_rules() in {plugin.module}"
            )
    return rules
