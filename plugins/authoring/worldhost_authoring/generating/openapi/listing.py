"""A list operation: its filters, its paging, and the envelope round its items."""

from __future__ import annotations

import re
from dataclasses import replace

from worldhost_authoring.generating.blueprint import Steps
from worldhost_authoring.generating.names import folded
from worldhost_authoring.generating.openapi.endpoints import PLACEHOLDER, Parameter
from worldhost_authoring.generating.openapi.replies import Items, Value, build, success_flag
from worldhost_authoring.generating.openapi.resources import listed
from worldhost_authoring.generating.openapi.shapes import SCALARS, Shape, Shapes
from worldhost_authoring.generating.openapi.signatures import Signature
from worldhost_authoring.generating.openapi.storage import Storage
from worldhost_authoring.generating.source import call, dict_of, literal
from worldhost_authoring.generating.trials import follow

_DEFAULT_SIZE = 50
# Roles are told from names, in any spelling.
_PARAMETERS = {
    "size": r"(page)?(limit|size)|(items|results)?perpage|max(results|items|records)|count|top",
    "cursor": r"(page|next|start)?cursor|(page|next|nextpage|continuation|pagination)token|marker"
    r"|(page)?after",
    "after": r"startingafter|(after|since)id",
    "offset": r"(page)?offset|skip|start(at|index)?",
    "page": r"page(number|num|no|index)?",
}
_MEMBERS = {
    "next_url": r"next(page)?(url|uri|link|href)|odatanextlink",
    "previous_url": r"prev(ious)?(page)?(url|uri|link|href)?",
    "first_url": r"first(page)?(url|uri|link|href)?",
    "own_url": r"url|uri|self|href",
    "cursor": r"(next|end)?(page)?(cursor|token|marker)|continuationtoken|after",
    "next": r"next(page)?",
    "more": r"(has|is)?(more|next|nextpage)|istruncated",
    "pages": r"totalpages|pagecount|pages|lastpage",
    "total": r"total(count|items|results|size|elements|records|entries)?|count",
    "size": _PARAMETERS["size"],
    "offset": _PARAMETERS["offset"],
    "page": r"(current)?page(number|index)?",
}


def _role(name: str, roles: dict[str, str]) -> str | None:
    return next((role for role, form in roles.items() if re.fullmatch(form, folded(name))), None)


def _roles_in(shape: Shape | None, rows_at: Steps, steps: Steps = ()) -> dict[str, Shape]:
    roles: dict[str, Shape] = {}
    for name, member in shape.properties.items() if shape and len(steps) < 3 else ():
        if (*steps, name) != rows_at:
            roles |= _roles_in(member, rows_at, (*steps, name))
            roles[_role(name, _MEMBERS) or ""] = member
    return roles


class Listing:
    """Fills in a list's operation. `ignored` has the parameters that it could not use."""

    def __init__(self, signature: Signature, storage: Storage, items: Items) -> None:
        self._signature, self._storage, self._items = signature, storage, items
        self._endpoint, self._operation = signature.endpoint, signature.operation
        found = listed(self._endpoint.response, storage.resource.noun)
        assert found is not None
        self._operation.rows_at, self._item = found
        self._in_reply = _roles_in(self._endpoint.response, self._operation.rows_at)
        # For each role, the name that is sent and the argument.
        self._paging: dict[str, tuple[str, str]] = {}
        self._filters: dict[str, str] = {}
        self._first_page = 1
        self._has_links = False
        self.ignored: list[Parameter] = []
        for parameter in self._endpoint.fields:
            self._add(parameter)
        has_start = self._paging.keys() - {"size"}
        if (
            not has_start
            and "size" in self._paging
            and self._in_reply.keys() & {"next", "next_url"}
        ):
            # The link to the next page needs some way to say where that starts.
            text = Shapes({}).of({"type": "string", "description": "Where the page starts."})
            self._add(Parameter("cursor", "query", text, False))
        self._set_options()
        self._set_result()

    def _add(self, parameter: Parameter) -> None:
        shape, role = parameter.shape, _role(parameter.name, _PARAMETERS)
        column = self._storage.named(
            parameter.name, shape.items if shape.kind == "array" else shape
        )
        if role == "page" and shape.kind == "string" and "cursor" in self._in_reply:
            role = "cursor"
        if role == "cursor" and not self._in_reply.keys() & {"cursor", "next", "next_url"}:
            role = "after"
        is_text = shape.kind == "string" and folded(parameter.name) == "start"
        is_time = shape.get("format", "").startswith("date")
        is_paging = shape.kind in ("string", "integer", "number") and not (is_text or is_time)
        is_column = column is not None and folded(parameter.name) in ("size", "count", "start")
        if role and is_paging and not is_column and role not in self._paging:
            self._paging[role] = parameter.name, self._add_paging(parameter, role)
        elif (
            column
            and column.shape.kind in SCALARS
            and column.name not in self._operation.keys | self._operation.values
        ):
            name = self._signature.add(parameter, use_default=True)
            self._operation.values[column.name] = self._filters[parameter.name] = name
            for word in ("all", "any"):
                if word in shape.choices and word not in column.shape.choices:
                    self._operation.values[column.name] = (
                        f'OMITTED if {name} == "{word}" else {name}'
                    )
            self._signature.add_input(parameter, None, name)
        elif sorted(str(each).lower() for each in shape.choices) == ["asc", "desc"]:
            name = self._filters[parameter.name] = self._signature.add(parameter, use_default=True)
            self._signature.add_input(parameter, None, name)
            down = max(shape.choices, key=str.lower)
            self._operation.options["descending"] = f"{name} == {literal(down)}"
        else:
            self.ignored.append(parameter)

    def _add_paging(self, parameter: Parameter, role: str) -> str:
        shape, optional = parameter.shape, replace(parameter, required=False)
        if role in ("cursor", "after"):
            is_number = role == "after" and self._storage.lookup.shape.kind == "integer"
            return self._signature.add(optional, "None", annotation="int" if is_number else "str")
        least, default = int(role == "size"), 0
        if role == "page":
            stated = (shape.get(key) for key in ("default", "minimum"))
            least = default = self._first_page = next((int(n) for n in stated if n in (0, 1)), 1)
        most = int(shape.get("maximum")) if shape.get("maximum", -1) >= least else None
        if role == "size":
            stated_size = shape.get("default")
            is_stated = type(stated_size) is int and stated_size > 0
            default = stated_size if is_stated else min(_DEFAULT_SIZE, most or _DEFAULT_SIZE)
        limits = call("Field", ge=str(least), le=None if most is None else str(most))
        return self._signature.add(optional, str(default), annotation=f"Annotated[int, {limits}]")

    def _argument(self, role: str) -> str | None:
        return self._paging[role][1] if role in self._paging else None

    @property
    def _size(self) -> str:
        return self._argument("size") or str(_DEFAULT_SIZE)

    def _set_options(self) -> None:
        page, after = self._argument("page"), self._argument("after")
        start = page and (f"({page} - 1)" if self._first_page else page) + f" * {self._size}"
        options = {
            "limit": self._size if self._paging.keys() - {"offset"} else None,
            "cursor": self._argument("cursor"),
            "offset": self._argument("offset") or start,
            "after": after and dict_of({self._storage.lookup.name: after}),
        }
        self._operation.options |= {name: value for name, value in options.items() if value}

    def _set_result(self) -> None:
        operation, response = self._operation, self._endpoint.response
        rows = f"[{self._items.reply(self._item, {})} for row in found.rows]"
        if response is None or not operation.rows_at:
            operation.result, operation.result_type = rows, "list[Row]"
            return

        def known(place: Steps, shape: Shape) -> Value | None:
            if place == operation.rows_at:
                return Value(rows)
            names = [follow(example, place) for example in self._endpoint.examples]
            if shape.kind == "string" and operation.rows_at[-1] in names:
                # A member that names the list.
                return Value(literal(operation.rows_at[-1]))
            return self._about_paging(place, shape) or success_flag(place[-1], shape)

        operation.result = (build(response, known) or Value(rows)).source
        operation.result_type = "dict[str, Any]"
        if self._has_links:
            path = literal(PLACEHOLDER.sub("{}", self._endpoint.path))
            here = call("url_of", path, *operation.keys.values())
            query = self._filters | dict([self._paging["size"]] if "size" in self._paging else [])
            here = call("with_query", here, dict_of(query)) if query else here
            operation.preamble.append(f"here = {here}")

    def _about_paging(self, place: Steps, shape: Shape) -> Value | None:
        role, page = _role(place[-1], _MEMBERS), self._argument("page")
        if shape.kind == "boolean":
            return Value("found.next_cursor is not None") if role in ("more", "next") else None
        if shape.kind in ("integer", "number"):
            if role == "next" and page:
                return Value(f"{page} + 1 if found.next_cursor else None", True)
            numbers = {
                "total": "found.total",
                "pages": f"(found.total + {self._size} - 1) // {self._size}",
                "size": self._argument("size"),
                "offset": self._argument("offset"),
                "page": page,
            }
            source = numbers.get(role or "")
            return Value(source) if source else None
        if shape.kind != "string":
            return None
        if role == "next":
            is_link = shape.get("format") in ("uri", "url") or "link" in folded(" ".join(place))
            role = "next_url" if is_link or "cursor" not in self._paging else "cursor"
        if role == "cursor":
            return Value("found.next_cursor", True) if "cursor" in self._paging else None
        return self._link(role)

    def _link(self, role: str | None) -> Value | None:
        page, offset = self._argument("page"), self._argument("offset")
        if role == "next_url":
            last = f"found.rows[-1][{literal(self._storage.lookup.name)}]"
            ahead = {"cursor": "found.next_cursor", "after": last, "page": f"{page} + 1"}
            link = self._url(ahead | {"offset": f"{offset} + {self._size}"})
            return Value(f"{link} if found.next_cursor else None", True)
        if role == "previous_url":
            if not (page or offset):
                return Value("None", True)
            link = self._url({"page": f"{page} - 1", "offset": f"max({offset} - {self._size}, 0)"})
            return Value(f"{link} if {offset or f'{page} > {self._first_page}'} else None", True)
        if role == "own_url":
            starts = {key: name for key, (_, name) in self._paging.items() if key != "size"}
            return Value(self._url(starts))
        return Value(self._url({})) if role == "first_url" else None

    def _url(self, values: dict[str, str]) -> str:
        self._has_links = True
        query = {self._paging[role][0]: values[role] for role in values if role in self._paging}
        return call("with_query", "here", dict_of(query)) if query else "here"
