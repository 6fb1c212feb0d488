# Each path is written in the style of another kind of real API, and the text is hostile.
openapi: 3.1.0
info: {title: "Odd \"\"\" {API}\n<<name>> \\", version: 1}
paths:
  # An envelope, cursors, and names that Python and SQL reserve.
  /v2/classes:
    get:
      operationId: list
      parameters:
        - {name: limit, in: query, schema: {type: integer, default: 2, maximum: 10}}
        - {name: cursor, in: query, schema: {type: string}}
        - {name: from, in: query, explode: false, schema: {type: array, items: {type: string}}}
        - {name: "sort\nimport os", in: query, schema: {type: string}}
      responses:
        200:
          content:
            application/json:
              schema:
                required: [ok, data]
                properties:
                  ok: {type: boolean}
                  data: {type: array, items: {$ref: "#/components/schemas/Class"}}
                  paging: {properties: {next_cursor: {type: string}, total: {type: integer}}}
    post:
      operationId: import
      description: "Ends a docstring: \"\"\"; raise SystemExit #\n\nArgs:\n\n\\N \0 \u202e \""
      requestBody: {$ref: "#/components/requestBodies/Class"}
      responses: {201: {$ref: "#/components/responses/Class"}}
    # The key is in the body, with another type than in the item.
    put:
      requestBody: {content: {application/json: {schema: {properties: {ID: {type: integer}, name: {type: string}}}}}}
      responses: {204: {}}
  /v2/classes/{class-id}:
    parameters: [{name: class-id, in: path, schema: {type: string}}]
    get:
      operationId: submit
      responses:
        200: {$ref: "#/components/responses/Class"}
        404: {content: {application/json: {schema: {$ref: "#/components/schemas/Problem"}}}}
    patch:
      operationId: submit
      requestBody: {$ref: "#/components/requestBodies/Class"}
      responses: {200: {$ref: "#/components/responses/Class"}}
    delete:
      responses:
        200:
          content:
            application/json:
              schema: {required: [id, deleted], properties: {id: {type: string}, deleted: {type: boolean}}}
  # A wrapped request, numbers within a parent, numbered pages, and a bare list.
  /v2/classes/{id}/issues.json:
    get:
      parameters:
        - {name: state, in: query, schema: {enum: [open, closed, all], default: all}}
        - {name: page, in: query, schema: {type: integer}}
        - {name: per_page, in: query, schema: {type: integer}}
      responses:
        200: {content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Issue"}}}}}
    post:
      requestBody:
        content: {application/json: {schema: {properties: {issue: {$ref: "#/components/schemas/Issue"}}}}}
      responses: {201: {content: {application/json: {schema: {$ref: "#/components/schemas/Issue"}}}}}
  /v2/classes/{id}/issues/{issue_number}.json:
    get:
      parameters: [{name: issue_number, in: path, schema: {type: integer}}]
      responses: {200: {content: {application/json: {schema: {$ref: "#/components/schemas/Issue"}}}}}
  # Made under its parent and read by its id alone, with offsets and links.
  /v2/classes/{id}/issues/{number}/comments/:
    get:
      parameters:
        - {name: offset, in: query, schema: {type: integer}}
        - {name: limit, in: query, schema: {type: integer}}
      responses:
        200:
          content:
            application/json:
              schema:
                properties:
                  count: {type: integer}
                  next: {type: [string, "null"], format: uri}
                  previous: {type: [string, "null"], format: uri}
                  results: {type: array, items: {$ref: "#/components/schemas/Comment"}}
    post:
      requestBody: {content: {multipart/form-data: {schema: {required: [body], properties: {body: {type: string}, attachment: {type: string, format: binary}}}}}}
      responses: {201: {content: {application/json: {schema: {$ref: "#/components/schemas/Comment"}}}}}
  /v2/comments/{id}:
    get: {responses: {200: {content: {application/json: {schema: {$ref: "#/components/schemas/Comment"}}}}}}
    delete: {responses: {204: {}}}
  # The client chooses the key, and an item is one of several kinds.
  /v2/{tenant}/sqlite_settings/{key}:
    get: {responses: {200: {content: {application/json: {schema: {$ref: "#/components/schemas/Setting"}}}}}}
    put:
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Setting"}}}}
      responses: {200: {content: {application/json: {schema: {$ref: "#/components/schemas/Setting"}}}}}
  /v2/classes/{id}:archive:
    post:
      operationId: 3d/archive-a-class-with-a-name-that-is-far-longer-than-any-model-would-accept
      parameters: [{name: X-Trace, in: header, schema: {type: string}}]
      requestBody: {content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Tree"}}}}}
      responses: {202: {}}
  /名前/"quoted":
    get: {responses: {200: {content: {text/csv: {}}}}}
  /with space:
    get: {responses: {200: {}}}
components:
  requestBodies:
    Class: {content: {application/json: {schema: {$ref: "#/components/schemas/Class"}}}}
  responses:
    Class: {content: {application/json: {schema: {properties: {data: {$ref: "#/components/schemas/Class"}}}}}}
  schemas:
    Base:
      required: [id, createdAt]
      properties:
        id: {type: string, readOnly: true, examples: [cls_0123456789abcdef]}
        createdAt: {type: string, format: date-time, readOnly: true}
        updated: {type: integer, readOnly: true}
        self: {type: string, readOnly: true}
    Class:
      allOf:
        - $ref: "#/components/schemas/Base"
        - required: [name]
          properties:
            name: {type: string, minLength: 1, description: "\"\"\" \\"}
            from: {type: string, enum: [no, "it's", "'); DROP TABLE classes; --", "${x}", now]}
            order: {type: [integer, "null"], minimum: 0.5, maximum: 9}
            userName: {type: string, pattern: "^(?!x)\\w+$"}
            user_name: {type: string, pattern: "^\\p{L}+$"}
            ctx: {type: boolean, default: true}
            row: {oneOf: [{type: string}, {type: integer}, {$ref: "#/components/schemas/Tree"}]}
            名前: {type: number}
            "2fa\"; --": {type: array, items: {}}
            tree: {$ref: "#/components/schemas/Tree"}
            secret: {type: string, writeOnly: true}
    Tree:
      properties:
        str: {type: string}
        list: {type: array, items: {$ref: "#/components/schemas/Tree"}}
        None: {$ref: "#/components/schemas/Field"}
    Field:
      allOf: [{$ref: "#/components/schemas/Looped"}]
      properties: {int: {type: integer}, list: {type: array, items: {type: integer}}, Date: {type: string, format: date}}
    Looped: {description: "\\", properties: {level: {enum: [1, 2, null]}}}
    Issue:
      required: [title, state]
      properties:
        number: {type: integer, readOnly: true}
        title: {type: string}
        state: {type: string, enum: [open, closed], readOnly: true}
    Comment:
      properties: {id: {type: string, format: uuid}, body: {type: string}, created_at: {type: string, format: date-time}}
    Setting:
      oneOf:
        - {required: [kind], properties: {key: {type: string}, kind: {const: flag}, value: {type: boolean}}}
        - {required: [kind], properties: {key: {type: string}, kind: {const: text}, value: {type: string}}}
    Problem:
      required: [error]
      properties: {error: {required: [status, message], properties: {status: {type: integer}, message: {type: string}}}}
