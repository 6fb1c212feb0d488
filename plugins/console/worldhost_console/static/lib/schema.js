// A tool's JSON Schema, with its references followed and its types named.

const DEEPEST = 8;

/** Follow references, and see through "X or null". Any other union gets a list of `choices`. */
export function simplify(schema, root, depth = 0) {
  if (typeof schema !== "object" || schema === null || depth > DEEPEST) return {};
  const { $ref, anyOf, oneOf, ...own } = schema;
  const inner = (each) => simplify(each, root, depth + 1);
  if ($ref) {
    const name = $ref.split("/").pop();
    return { name, ...inner($ref === "#" ? root : root.$defs?.[name]), ...own };
  }
  const { type, allOf, ...common } = own;
  if (allOf?.length === 1 && !own.properties) return { ...inner(allOf[0]), ...common };
  const isUnion = Array.isArray(type);
  const offered = isUnion ? type.map((each) => ({ ...common, type: each })) : (anyOf ?? oneOf);
  const choices = (offered ?? []).filter((each) => each?.type !== "null");
  const rest = isUnion ? common : own;
  if (choices.length === 1) return { ...inner(choices[0]), ...rest };
  return choices.length ? { ...rest, choices } : own;
}

export function typeName(schema, root, depth = 0) {
  if (depth > DEEPEST) return "any";
  const inner = (each) => typeName(simplify(each, root), root, depth + 1);
  if (schema.choices) return schema.choices.map(inner).join(" or ");
  if (schema.type === "array") return schema.items ? `list of ${inner(schema.items)}` : "list";
  if (schema.properties) return schema.name ?? schema.title ?? "object";
  return schema.format ?? schema.type ?? "any";
}

export const allowedValues = (schema) => schema.enum ?? ("const" in schema ? [schema.const] : null);

/** The properties of `object`, which is `root` or a part of it. */
export function parameters(object, root = object) {
  return Object.entries(object.properties ?? {}).map(([name, given]) => {
    const schema = simplify(given, root);
    return {
      name,
      schema,
      values: allowedValues(schema),
      itemValues: simplify(schema.items, root).enum,
      type: typeName(schema, root),
      required: object.required?.includes(name) ?? false,
    };
  });
}

/** A tool's description without its `Args:` section, which the parameters repeat. */
export const purpose = (tool) =>
  (tool.description ?? "").replace(/\n+Args:(\n[ \t].*)+/, "").trim();
