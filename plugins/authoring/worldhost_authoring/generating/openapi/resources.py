"""Finds the resources of an API: a collection's path, its items' path, and what an item holds."""

from __future__ import annotations

from dataclasses import dataclass, field

from worldhost_authoring.generating.blueprint import Action, Steps
from worldhost_authoring.generating.names import folded, singular, snake
from worldhost_authoring.generating.openapi.endpoints import Endpoint, Parameter
from worldhost_authoring.generating.openapi.shapes import Shape

_ON_AN_ITEM: dict[str, Action] = {
    "GET": "get",
    "PUT": "update",
    "PATCH": "update",
    "POST": "update",
    "DELETE": "delete",
}
_ON_A_COLLECTION: dict[str, Action] = {
    "GET": "list",
    "POST": "create",
    "PUT": "update",
    "PATCH": "update",
}
_ORDER = ("create", "get", "list", "update", "delete")
_ENVELOPES = ("data", "result", "item", "record", "resource", "response", "payload", "value")
_IDS = ("id", "uuid", "sid", "uid", "gid", "guid")


@dataclass(eq=False)
class Resource:
    """`collection` is the path under which items are made, and `items` that of one, if any."""

    collection: tuple[str, ...]
    items: tuple[str, ...] | None
    noun: str
    shape: Shape
    # The placeholder that picks an item, and the property that it stands for, if there is one.
    placeholder: str
    lookup: str | None
    endpoints: list[tuple[Endpoint, Action]] = field(default_factory=list)

    def doing(self, *actions: Action) -> list[Endpoint]:
        return [endpoint for endpoint, action in self.endpoints if action in actions]

    def key_in_body(self, endpoint: Endpoint) -> Parameter | None:
        """The field that says which item a request to the collection is about."""
        if self.items is None or self.lookup is None:
            return None
        sent = (each for each in endpoint.fields if each.place == "body")
        return next((each for each in sent if folded(each.name) == folded(self.lookup)), None)


def id_property(shape: Shape, noun: str) -> str | None:
    """The property that holds an object's own id."""
    by_name = _keylike(shape)
    wanted = [*_IDS, *(folded(noun) + each for each in _IDS)]
    return next((by_name[each] for each in wanted if each in by_name), None)


def _keylike(shape: Shape) -> dict[str, str]:
    return {
        folded(name): name
        for name, each in reversed(shape.properties.items())
        if each.kind in ("string", "integer", "number")
    }


def wrapped(shape: Shape, noun: str) -> str | None:
    """The member that holds the item, if `shape` is only an envelope round it."""
    if id_property(shape, noun):
        return None
    objects = [name for name, each in shape.properties.items() if each.properties]
    named = (name for name in objects if folded(name) in (*_ENVELOPES, folded(noun)))
    is_alone = len(shape.properties) == 1 and objects
    return next(named, objects[0] if is_alone else None)


def unwrapped(shape: Shape, noun: str) -> Shape:
    member = wrapped(shape, noun)
    return shape if member is None else shape.properties[member]


def listed(shape: Shape | None, noun: str, depth: int = 0) -> tuple[Steps, Shape] | None:
    """Where a response holds its list of objects, and their shape."""
    if shape is None or depth > 2:
        return None
    if shape.kind == "array":
        return ((), shape.items) if shape.items.properties else None
    if id_property(shape, noun):
        return None
    found = []
    for name, member in shape.properties.items():
        inner = listed(member, noun, depth + 1)
        if inner and folded(name) not in ("errors", "warnings", "links", "included"):
            found.append(((name, *inner[0]), inner[1]))
    likely = (*_ENVELOPES, folded(noun))
    named = [each for each in found if folded(singular(snake(each[0][-1]))) in likely]
    return (named or found)[0] if named or len(found) == 1 else None


def find_resources(endpoints: list[Endpoint]) -> list[Resource]:
    """The resources, parents first."""
    by_path: dict[tuple[str, ...], list[Endpoint]] = {}
    for endpoint in endpoints:
        if endpoint.is_json and not endpoint.has_whole_body:
            by_path.setdefault(endpoint.segments, []).append(endpoint)
    collections = dict.fromkeys(path[:-1] if path[-1:] == ("{}",) else path for path in by_path)
    found = []
    for path in collections:
        own = [] if path[-1:] == ("{}",) else by_path.get(path, [])
        resource = _resource(path, own, by_path.get((*path, "{}"), []))
        if resource:
            found.append(resource)
    _join_shallow_paths(found)
    for resource in found:
        resource.endpoints.sort(key=lambda each: _ORDER.index(each[1]))
    found = [each for each in found if _stands_alone(each, found)]
    return sorted(found, key=lambda each: len(each.collection))


def _resource(path: tuple[str, ...], own: list[Endpoint], items: list[Endpoint]) -> Resource | None:
    noun = singular(snake(next((each for each in reversed(path) if each != "{}"), ""))) or "item"
    shape = _item_shape(noun, own, items)
    if shape is None:
        return None
    placeholder = items[0].in_path[-1].name if items else "id"
    lookup = _lookup(shape, noun, placeholder)
    resource = Resource(path, (*path, "{}") if items else None, noun, shape, placeholder, lookup)
    for endpoints, actions in ((own, _ON_A_COLLECTION), (items, _ON_AN_ITEM)):
        for endpoint in endpoints:
            action = actions.get(endpoint.method)
            if action and _fits(endpoint, action, resource, is_item=endpoints is items):
                resource.endpoints.append((endpoint, action))
    return resource


def _item_shape(noun: str, own: list[Endpoint], items: list[Endpoint]) -> Shape | None:
    """The fullest account of an item: as it is read, else as it is made, listed or sent."""
    read = [each.response for each in items if each.method == "GET"]
    if read and listed(read[0], noun) and not _lookup_fits(read[0], noun, items[0]):
        return None
    made = [each for each in own if each.method == "POST"]
    lists = [listed(each.response, noun) for each in own if each.method == "GET"]
    others = [each.response for each in made] + [each[1] for each in lists if each]
    shapes = [unwrapped(each, noun) for each in (*read, *others) if each and each.properties]
    if shapes and not (read and read[0] and read[0].properties):
        return max(shapes, key=lambda each: len(each.properties))
    sent = [unwrapped(each.body.shape, noun) for each in made if each.body and items]
    return next((each for each in (*shapes, *sent) if each.properties), None)


def _lookup_fits(shape: Shape | None, noun: str, endpoint: Endpoint) -> bool:
    name = endpoint.in_path[-1].name
    return shape is not None and _lookup(unwrapped(shape, noun), noun, name) is not None


def _lookup(shape: Shape, noun: str, placeholder: str) -> str | None:
    """`petId` stands for `pet_id` or else `id`, and `issue_number` for `number`."""
    by_name, parts = _keylike(shape), snake(placeholder).split("_")
    endings = ["".join(parts[start:]) for start in range(len(parts))]
    wanted = [folded(placeholder), *endings, folded(noun) + folded(placeholder)]
    exact = next((by_name[each] for each in wanted if each in by_name), None)
    if exact is None and folded(placeholder) == folded(noun):
        return id_property(shape, noun) or by_name.get("name")
    return exact or (id_property(shape, noun) if parts[-1] in _IDS else None)


def _fits(endpoint: Endpoint, action: Action, resource: Resource, *, is_item: bool) -> bool:
    response = endpoint.response
    if action == "list":
        found = listed(response, resource.noun)
        return found is not None and _overlaps(unwrapped(found[1], resource.noun), resource)
    if action == "update" and not is_item and resource.key_in_body(endpoint) is None:
        return False
    if action == "update" and not endpoint.fields:
        return False
    if action == "get":
        return response is None or bool(response.properties)
    return response is None or response.kind != "array"


def _overlaps(shape: Shape, resource: Resource) -> bool:
    ours, theirs = (set(map(folded, each.properties)) for each in (shape, resource.shape))
    return len(ours & theirs) * 2 >= min(len(ours), len(theirs))


def _is_same(first: Resource, second: Resource) -> bool:
    if first.shape.name or second.shape.name:
        return first.shape.name == second.shape.name
    return first.noun == second.noun and set(first.shape.properties) == set(second.shape.properties)


def _join_shallow_paths(resources: list[Resource]) -> None:
    """What `/posts/{id}/comments` makes may be read at `/comments/{id}`."""
    for nested in [each for each in resources if each.items is None and each.doing("create")]:
        for flat in resources:
            is_flat = flat.items is not None and flat.items.count("{}") == 1
            if is_flat and not flat.doing("create") and _is_same(nested, flat):
                nested.items, nested.placeholder = flat.items, flat.placeholder
                nested.lookup = flat.lookup
                nested.endpoints += flat.endpoints
                resources.remove(flat)
                break


def _stands_alone(resource: Resource, everything: list[Resource]) -> bool:
    """Whether a table of its own is right, and it is no search or other view of something else."""
    if resource.items is None:
        return bool(resource.doing("create") and resource.doing("list"))
    if resource.doing("create"):
        return bool(resource.doing("get", "list", "update", "delete"))
    if any(each.doing("create") and _is_same(resource, each) for each in everything):
        return False
    if resource.doing("list"):
        return True
    is_put = any(each.method == "PUT" for each in resource.doing("update"))
    return bool(resource.doing("get")) and (resource.lookup is not None or is_put)
