"""The hook behind `--api chat`, `responses` and `anthropic`: settings in, a client out."""

from __future__ import annotations

import importlib.util
import json
import os
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from worldhost import OptionError, PluginError, hookimpl
from worldhost.models import Model, ModelSettings
from worldhost_models.client import Api, Client


class _Vendor(NamedTuple):
    """The SDK's module, which also names its variables, and the body's keys that are ours."""

    sdk: str
    reserved: tuple[str, ...]


_VENDORS = {
    "chat": _Vendor("openai", ("model", "messages", "tools", "stream")),
    "responses": _Vendor("openai", ("model", "input", "messages", "tools", "stream")),
    "anthropic": _Vendor("anthropic", ("model", "messages", "system", "tools", "stream")),
}


@hookimpl
def worldhost_model() -> Callable[[ModelSettings], Model]:
    return _open


def _open(settings: ModelSettings) -> Model:
    vendor = _VENDORS[settings.api]
    key_variable, url_variable = (f"{vendor.sdk.upper()}_{end}" for end in ("API_KEY", "BASE_URL"))
    settings = replace(settings, base_url=settings.base_url or os.environ.get(url_variable) or None)
    _check(settings, vendor)
    key = (settings.api_key or os.environ.get(key_variable, "")).strip() or None
    if settings.base_url is None and key is None:
        raise OptionError(f"the model needs an endpoint; give --base-url, or set {key_variable}")
    if key is not None and not (key.isascii() and key.isprintable()):
        raise OptionError(f"{key_variable} holds a character that no key has; copy it again")
    return Client(settings, _api(settings, key), key)


def _check(settings: ModelSettings, vendor: _Vendor) -> None:
    if taken := [name for name in vendor.reserved if name in settings.options]:
        raise OptionError(f"a model's options cannot set {', '.join(taken)}; leave that out")
    try:
        json.dumps(dict(settings.options), allow_nan=False)
    except (TypeError, ValueError) as error:
        raise OptionError(f"a model's options must be JSON data: {error}") from None
    if settings.api != "chat":
        _require(["pydantic_ai", vendor.sdk], "models", f"--api {settings.api}")
    elif settings.base_url is None:
        _require(["openai"], "openai", "a model with no --base-url")


def _require(modules: list[str], extra: str, needed_by: str) -> None:
    if any(importlib.util.find_spec(each) is None for each in modules):
        raise PluginError(f"{needed_by} needs an extra: run pip install 'worldhost[{extra}]'")


def _api(settings: ModelSettings, key: str | None) -> Api:
    if settings.api == "chat":
        from worldhost_models.chat import ChatApi

        return ChatApi(settings, key)
    from worldhost_models.direct import DirectApi

    return DirectApi(settings, key)
