"""Write reference.md from the docstrings: python docs/make_reference.py."""

import importlib
import inspect
import re
from pathlib import Path

MODULES = ["lsqcore", "lsqcore.sklearn", "lsqcore.plot", "lsqcore.dask"]
PAGE = Path(__file__).with_name("reference.md")


def call_of(name: str, function: object) -> str:
    """The signature without its annotations."""
    bare = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return f"{name}{inspect.Signature(bare)}"


def prose(doc: str | None) -> str:
    """From NumPy's docstring format to Markdown."""
    head, *rest = re.split(r"^(\w+)\n-+\n", inspect.cleandoc(doc or ""), flags=re.M)
    parts = [head.strip()]
    for title, body in zip(rest[::2], rest[1::2], strict=True):
        if title == "Examples":
            parts.append(f"```python\n{body.strip()}\n```")
            continue
        entries = []
        for entry in re.split(r"\n(?=\S)", body.strip()):
            first, _, meaning = entry.partition("\n")
            names, _, kind = first.partition(" : ")
            line = f"- `{names}`" + f" ({kind})" * bool(kind)
            entries.append(line + f": {' '.join(meaning.split())}" * bool(meaning))
        parts.append(f"{title}:\n\n" + "\n".join(entries))
    return "\n\n".join(filter(None, parts)).replace("``", "`").replace("`" * 2, "```")


def members_of(cls: type, documented: list[type]) -> list[str]:
    """Rows for what the class has from lsqcore, less what a documented base class lists."""
    bases = [base for base in cls.__mro__[1:] if base in documented]
    rows = {}
    for owner in reversed(cls.__mro__):
        if owner.__module__.startswith("lsqcore") and not any(issubclass(b, owner) for b in bases):
            for name, member in (
                dict.fromkeys(vars(owner).get("__annotations__", ())) | vars(owner)
            ).items():
                is_own = getattr(member, "__module__", "").startswith("lsqcore") or isinstance(
                    member, property
                )
                meaning = " ".join(prose(member.__doc__).split()) if is_own else ""
                if not name.startswith(("_", "set_")):
                    shown = call_of(name, member) if inspect.isfunction(member) else name
                    rows[name] = f"`{shown}`", meaning
    parts = [f"It has all that `{bases[0].__name__}` has."] if bases else []
    if described := [f"| {shown} | {meaning} |" for shown, meaning in rows.values() if meaning]:
        parts.append("| Member | Meaning |\n|---|---|\n" + "\n".join(described))
    if rest := [shown for shown, meaning in rows.values() if not meaning]:
        parts.append(f"{'Also' if described else 'Members'}: {', '.join(rest)}.")
    return parts


def reference() -> str:
    parts = ["# Reference", "Built from the docstrings by `python docs/make_reference.py`."]
    for module in map(importlib.import_module, MODULES):
        public = {name: getattr(module, name) for name in module.__all__ if name[0] != "_"}
        classes = [value for value in public.values() if isinstance(value, type)]
        parts += [f"## {module.__name__}", prose(module.__doc__)]
        for name, value in sorted(public.items(), key=lambda item: item[1] in classes):
            parts.append(f"### {name}")
            if value not in classes or inspect.isfunction(value.__init__):
                parts.append(f"`{call_of(name, value)}`")
            parts.append(prose(value.__doc__))
            if value in classes:
                parts += members_of(value, classes)
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
