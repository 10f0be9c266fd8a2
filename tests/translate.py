"""Turns a scenario into asyncio Python or into JavaScript, by the rules that a person would port it with."""

import ast
import json
import re

# Calls that give their result at once. All others are awaited, which fails in Python unless they are coroutines.
IMMEDIATE = re.compile(r"get_by_\w+|locator|frame_locator|filter|nth|set_default_timeout|compile")
PLAIN_FUNCTIONS = {"expect", "html", "len", "needs", "raises", "read", "range", "str", "write"}
REGEX_FLAGS = {"IGNORECASE": "i", "MULTILINE": "m", "DOTALL": "s"}


def called(call):
    return getattr(call.func, "attr", None) or call.func.id


def is_awaited(call):
    if getattr(getattr(call.func, "value", None), "id", "") == "by":
        return False
    return not (
        IMMEDIATE.fullmatch(called(call)) if isinstance(call.func, ast.Attribute) else called(call) in PLAIN_FUNCTIONS
    )


def is_page_url(node):
    return node.attr == "url" and getattr(node.value, "id", "") == "page"


class ToAsyncio(ast.NodeTransformer):
    def visit_FunctionDef(self, node):
        return ast.copy_location(ast.AsyncFunctionDef(**dict(ast.iter_fields(self.generic_visit(node)))), node)

    def visit_Call(self, node):
        self.generic_visit(node)
        if called(node) == "next":
            node.func.id = "anext"
        return ast.Await(node) if is_awaited(node) else node

    def visit_Attribute(self, node):
        return ast.Await(node) if is_page_url(node) else self.generic_visit(node)

    def visit_comprehension(self, node):
        node.is_async = int(getattr(node.iter, "id", "") == "rest")
        return self.generic_visit(node)

    def visit_With(self, node):
        body = self.generic_visit(node).body
        for item in reversed(node.items):
            opens = isinstance(item.context_expr, ast.Await)
            item.context_expr = item.context_expr.value if opens else item.context_expr
            body = [ast.copy_location((ast.AsyncWith if opens else ast.With)([item], body), node)]
        return body


def camel(name):
    return (
        re.sub(r"_(.)", lambda found: found[1].upper(), name).replace("HaveUrl", "HaveURL").replace("ForUrl", "ForURL")
    )


class ToJavaScript(ast.NodeVisitor):
    def generic_visit(self, node):
        raise NotImplementedError(f"line {node.lineno}: scenarios cannot use {type(node).__name__}")

    def each(self, nodes, separator=", "):
        return separator.join(map(self.visit, nodes))

    def visit_FunctionDef(self, node):
        stored = {
            each.id
            for each in ast.walk(node)
            if isinstance(getattr(each, "ctx", None), ast.Store) and hasattr(each, "id")
        }
        parameters = ", ".join(argument.arg for argument in node.args.args)
        return (
            f"async ({{ {parameters} }}) => {{\n{''.join(f'let {name};' for name in stored)}\n{self.block(node.body)}}}"
        )

    def block(self, statements):
        return "".join(f"{self.visit(statement)};\n" for statement in statements)

    def visit_Expr(self, node):
        return self.visit(node.value)

    def visit_Assign(self, node):
        return f"{self.visit(node.targets[0])} = {self.visit(node.value)}"

    def visit_Assert(self, node):
        test = node.test
        if isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Eq):
            return f"assert.deepEqual({self.visit(test.left)}, {self.visit(test.comparators[0])})"
        return f"assert.ok({self.visit(test)}, {json.dumps(ast.unparse(test))})"

    def visit_For(self, node):
        return f"for ({self.visit(node.target)} of {self.visit(node.iter)}) {{\n{self.block(node.body)}}}"

    def visit_With(self, node):
        body = self.block(node.body)
        for item in reversed(node.items):
            name, call = self.visit(item.optional_vars) if item.optional_vars else None, item.context_expr
            if called(call) == "raises":
                body = (
                    f"{f'{name} = ' if name else ''}await raises({self.each(call.args)}, async () => {{\n{body}}});\n"
                )
            else:
                held = f"const held = {f'{name} = ' if name else ''}{self.visit(call)}"
                body = f"{{ {held};\ntry {{\n{body}}} finally {{ await held[Symbol.asyncDispose](); }} }}\n"
        return body

    def visit_Call(self, node):
        if called(node) == "compile":
            flags = "".join(REGEX_FLAGS[flag.attr] for flag in node.args[1:])
            return f"new RegExp({self.visit(node.args[0])}, `{flags}`)"
        options = ", ".join(f"{camel(each.arg)}: {self.visit(each.value)}" for each in node.keywords)
        arguments = [*map(self.visit, node.args), *([f"{{ {options} }}"] if options else [])]
        code = f"{self.visit(node.func)}({', '.join(arguments)})"
        return f"(await {code})" if is_awaited(node) else code

    def visit_Attribute(self, node):
        code = f"{self.visit(node.value)}.{camel(node.attr.replace('not_to_', 'not.to_'))}"
        return f"(await {code}())" if is_page_url(node) else f"{code}()" if node.attr in ("first", "last") else code

    def visit_Name(self, node):
        return "RangeError" if node.id == "ValueError" else node.id

    def visit_Constant(self, node):
        return f"Buffer.from({list(node.value)})" if isinstance(node.value, bytes) else json.dumps(node.value)

    def visit_List(self, node):
        return f"[{self.each(node.elts)}]"

    def visit_Tuple(self, node):
        return self.visit_List(node)

    def visit_Dict(self, node):
        return f"{{ {', '.join(f'{self.visit(k)}: {self.visit(v)}' for k, v in zip(node.keys, node.values, strict=True))} }}"

    def visit_Subscript(self, node):
        return f"{self.visit(node.value)}[{self.visit(node.slice)}]"

    def visit_ListComp(self, node):
        [loop] = node.generators
        head = f"for await (const {loop.target.id} of {self.visit(loop.iter)}) if ({self.each(loop.ifs) or 'true'})"
        return f"(await (async () => {{ const all = []; {head} all.push({self.visit(node.elt)}); return all; }})())"

    def visit_Compare(self, node):
        forms = {
            ast.Eq: "{0} === {1}",
            ast.Gt: "{0} > {1}",
            ast.Is: "{0} == {1}",
            ast.In: "{1}.includes({0})",
            ast.NotIn: "!{1}.includes({0})",
        }
        return forms[type(node.ops[0])].format(self.visit(node.left), self.visit(node.comparators[0]))

    def visit_BoolOp(self, node):
        return self.each(node.values, {ast.And: " && "}[type(node.op)])

    def visit_UnaryOp(self, node):
        return f"{({ast.Not: '!', ast.USub: '-'})[type(node.op)]}({self.visit(node.operand)})"

    def visit_BinOp(self, node):
        form = {ast.Add: "({} + {})", ast.Sub: "({} - {})", ast.Mult: "{}.repeat({})"}[type(node.op)]
        return form.format(self.visit(node.left), self.visit(node.right))
