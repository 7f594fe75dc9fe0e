"""GitHub's GraphQL API: its limits, its price, and two ways to run a query.

With GitHub's published schema, graphql-core validates and executes it. Without, a plain walk over the query gives the
same answer from the same objects, several times sooner.
"""

from functools import cache

from graphql import GraphQLError, build_schema, execute_sync, parse, validate, value_from_ast_untyped

from tests.github_standin.faults import FAULTS, Reply
from tests.github_standin.graphql_objects import Objects

MOST_NODES = 500_000
CONNECTIONS = {"issues", "pullRequests", "history", "labels", "comments", "reviews", "reviewThreads", "files"}
CONNECTIONS |= {"closingIssuesReferences", "commits"}


@cache
def real_schema(shared):
    return build_schema((shared / "github" / "schema.graphql").read_text(encoding="utf-8"), assume_valid=True)


@cache
def _parsed(text, schema):
    document = parse(text, no_location=True)
    return document, validate(schema, document) if schema else []


class Query:
    def __init__(self, text, variables, schema=None):
        self.document, self.errors = _parsed(text, schema)
        self.errors, self.variables = list(self.errors), variables
        self.operation, *fragments = self.document.definitions
        self.fragments = {fragment.name.value: fragment for fragment in fragments}
        self._fields = {}

    def fields(self, node, typename=None):
        """(key, name, arguments, node) of what the node selects: on one type, or with None on any."""
        if (id(node), typename) not in self._fields:
            self._fields[id(node), typename] = found = []
            for each in node.selection_set.selections:
                if each.kind == "field":
                    given = {
                        a.name.value: value_from_ast_untyped(a.value, self.variables) for a in each.arguments or ()
                    }
                    found.append(((each.alias or each.name).value, each.name.value, given, each))
                elif each.kind == "fragment_spread":
                    found += self.fields(self.fragments[each.name.value], typename)
                elif typename in (None, each.type_condition.name.value):
                    found += self.fields(each, typename)
        return self._fields[id(node), typename]

    def weigh(self, node, parents=1):
        """Requests, nodes and items that the query could need. Both branches of a union count, which errs high."""
        requests = nodes = items = 0
        for _, name, arguments, child in self.fields(node):
            size = arguments.get("first") if name in CONNECTIONS else 1
            if not (isinstance(size, int) and 1 <= size <= 100):
                raise GraphQLError(f"The `{name}` connection needs a `first` from 1 to 100.")
            if name in CONNECTIONS:
                requests, nodes = requests + parents, nodes + parents * size
            items += size * (name in ("issues", "pullRequests", "issueOrPullRequest"))
            if child.selection_set:
                below = self.weigh(child, parents * size)
                requests, nodes, items = requests + below[0], nodes + below[1], items + below[2]
        return requests, nodes, items

    @property
    def points(self):
        return max(int(self.weigh(self.operation)[0] / 100 + 0.5), 1)

    def walk(self, value, node, path):
        if isinstance(value, GraphQLError):
            self.errors.append(GraphQLError(value.message, path=path, extensions=value.extensions))
            return None
        if isinstance(value, list):
            return [self.walk(each, node, [*path, place]) for place, each in enumerate(value)]
        if value is None or not node.selection_set:
            return value
        result = {}
        for key, name, arguments, child in self.fields(node, value.get("__typename")):
            try:
                found = value[name](None, **arguments) if callable(value[name]) else value[name]
            except GraphQLError as error:
                found = error
            result[key] = self.walk(found, child, [*path, key]) if child.selection_set else found
        return result


def answer(github, request):
    query = Query(request.body["query"], request.body.get("variables") or {}, github.schema)
    try:
        _, nodes, items = query.weigh(query.operation)
        if nodes > MOST_NODES:
            raise GraphQLError(f"This query requests up to {nodes:,} possible nodes.")
    except GraphQLError as error:
        query.errors.append(error)
    for name in github.unknown_fields:
        if name in request.body["query"]:
            query.errors.append(GraphQLError(f"Field '{name}' doesn't exist on type 'PullRequest'"))
    if query.errors:
        return Reply(200, {"errors": [{"message": error.message} for error in query.errors]})
    github.used["graphql"] += query.points
    if items > github.most_items_in_a_query:
        return FAULTS["graphql_timeout"](request)
    root = Objects(github).root
    if github.schema:
        result = execute_sync(github.schema, query.document, root, variable_values=query.variables)
        data, errors = result.data, result.errors or []
    else:
        data, errors = query.walk(root, query.operation, []), query.errors
    shown = [{"type": (e.extensions or {}).get("type"), "path": e.path, "message": e.message} for e in errors]
    return Reply(200, {"data": data} | ({"errors": shown} if shown else {}))
