// A tool's JSON Schema, as a flat list of parameters.

const DEEPEST = 8;

/** Follow references, and see through "X or null". */
function simplify(schema, root, depth = 0) {
  if (typeof schema !== "object" || depth > DEEPEST) return {};
  const { $ref, anyOf, oneOf, ...own } = schema;
  if ($ref) return { ...simplify(root.$defs?.[$ref.split("/").pop()], root, depth + 1), ...own };
  const choices = (anyOf ?? oneOf ?? []).filter((each) => each.type !== "null");
  if (choices.length === 1) return { ...simplify(choices[0], root, depth + 1), ...own };
  return choices.length ? { ...own, choices } : own;
}

function typeName(schema, root, depth = 0) {
  if (depth > DEEPEST) return "any";
  const inner = (each) => typeName(simplify(each, root), root, depth + 1);
  if (schema.choices) return schema.choices.map(inner).join(" or ");
  if (schema.type === "array") return `list of ${inner(schema.items)}`;
  return schema.format ?? [schema.type ?? "any"].flat().join(" or ");
}

export function parameters(root) {
  return Object.entries(root.properties ?? {}).map(([name, given]) => {
    const schema = simplify(given, root);
    const values = schema.enum ?? ("const" in schema ? [schema.const] : null);
    return {
      name,
      schema,
      values,
      itemValues: simplify(schema.items, root).enum,
      type: typeName(schema, root),
      required: root.required?.includes(name) ?? false,
    };
  });
}

/** A tool's description without its `Args:` section, which the parameters repeat. */
export const purpose = (tool) =>
  (tool.description ?? "").replace(/\n+Args:(\n[ \t].*)+/, "").trim();
