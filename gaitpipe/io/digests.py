"""Digests of values, files and code, for use as cache keys."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

# Ten times faster than parsing. A match inside a docstring only makes the digest cover more.
_IMPORT_STATEMENT = re.compile(
    r"[ \t]*(?:from +([.\w]+) +)?import\b *(\([^)]*\)|(?:\\\r?\n|[^\n;#])*)"
)
_TYPE_CHECKING_BLOCK = re.compile(r"\nif TYPE_CHECKING:.*(?:\n[ \t].*|\r?\n(?=\r?\n))*")
_IMPORTED_NAME = re.compile(r"(?:^|[(,\n])[\s\\]*([\w.]+)")
_PATH_LITERAL = re.compile(r"""["']([\w./-]{1,120})["']""")
_METADATA_NAME = re.compile(r"[^-]+-.+\.(dist|egg)-info")
_RECORD_PREFIX_BYTES = 2**16
_SITE_DIRECTORY_NAMES = {"site-packages", "dist-packages"}


def compute_digest(content: Any) -> str:
    """Return 16 hexadecimal digits that identify a JSON-serialisable value."""
    return hashlib.sha256(json.dumps(content, default=str).encode()).hexdigest()[:16]


def get_file_state(path: Path) -> list[int] | None:
    """Return a file's size, mtime and ctime, or None. The ctime exposes a restored mtime."""
    try:
        status = path.stat()
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


@cache
def compute_code_digest(*module_names: str) -> str:
    """Return the digest of modules and their dependencies, without importing them.

    See `CodeDigester.digest_modules`. The result is cached for the life of the process.
    """
    return CodeDigester().digest_modules(*module_names)


class CodeDigester:
    """Computes several code digests, reading each file once.

    Attributes
    ----------
    file_digests : dict of Path to str
        The SHA-256 of every file read so far.
    versions : dict of str to str
        The version of Python, and of every installed distribution found so far.
    """

    def __init__(self) -> None:
        self.file_digests: dict[Path, str] = {}
        self.versions = {"python": sys.version.split()[0]}
        self._modules: dict[str, tuple[list[str], list[str]]] = {}
        self._distributions: dict[str, dict[str, str]] = {}
        self._locations: dict[str, list[Path]] = {}
        self._list_directory, self._read_record = cache(_list_directory), cache(_read_record)

    def digest_modules(self, *module_names: str) -> str:
        """Return a digest that changes whenever the modules' behaviour can.

        It covers their source and, transitively, the source of their `import` statements; data
        files beside a source file that it names in a string literal; Python's version; and the
        versions of the installed distributions that they import.
        """
        source_packages = {"gaitpipe", *(name.partition(".")[0] for name in module_names)}
        states: dict[str, Any] = {}
        pending = list(module_names)
        while pending:
            module = pending.pop()
            package = module.partition(".")[0]
            if module in states or package in sys.stdlib_module_names:
                continue
            if package not in source_packages and (versions := self._find_versions(package)):
                states[package] = versions
            else:
                states[module], imported = self._read_module(module)
                pending += imported
        covered = sorted(item for item in states.items() if item[1])
        return compute_digest([self.versions["python"], covered])

    def digest_file(self, path: Path) -> str:
        """Return a file's SHA-256."""
        if path not in self.file_digests:
            with path.open("rb") as file:
                self.file_digests[path] = hashlib.file_digest(file, "sha256").hexdigest()
        return self.file_digests[path]

    def _read_module(self, module: str) -> tuple[list[str], list[str]]:
        """Return the digests of a module's files, and the modules that it imports."""
        if module not in self._modules:
            self._modules[module] = [], []
            source = self._find_source(module)
            if source and source.suffix == ".py":
                content = source.read_bytes()
                self.file_digests[source] = hashlib.sha256(content).hexdigest()
                text = content.decode("utf-8-sig", "replace")
                package = module if source.stem == "__init__" else module.rpartition(".")[0]
                self._modules[module] = (
                    [self.digest_file(path) for path in (source, *_find_data_files(source, text))],
                    [*_find_imports(text, package), module.rpartition(".")[0] or module],
                )
        return self._modules[module]

    def _find_source(self, module: str) -> Path | None:
        for path in self._find_locations(module):
            source = path / "__init__.py" if "__init__.py" in self._list_directory(path) else path
            if source.suffix == ".py":
                return source
        return None

    def _find_locations(self, module: str) -> list[Path]:
        """Return a package's directories or a module's file, without importing anything."""
        if module not in self._locations:
            parent, _, name = module.rpartition(".")
            if parent:
                self._locations[module] = [
                    directory / entry
                    for directory in self._find_locations(parent)
                    for entry in (name, f"{name}.py")
                    if entry in self._list_directory(directory)
                ]
            else:
                spec = find_spec(name) if name.isidentifier() and name != "__main__" else None
                paths = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
                self._locations[module] = [Path(path) for path in paths if path]
        return self._locations[module]

    def _find_versions(self, package: str) -> dict[str, str]:
        """Return the distributions that installed a package; none for an editable install.

        `importlib.metadata.packages_distributions` would take ten times as long as a whole digest.
        """
        if package not in self._distributions:
            names = [
                name
                for location in self._find_locations(package)
                if location.parent.name in _SITE_DIRECTORY_NAMES
                for name in self._find_metadata_directories(location)
            ]
            fields = sorted(name.rpartition(".")[0].split("-") for name in names)
            versions = {name.replace("_", "-"): version for name, version, *_ in fields}
            self._distributions[package] = versions
            self.versions |= versions
        return self._distributions[package]

    def _find_metadata_directories(self, location: Path) -> list[str]:
        site = location.parent
        names = [name for name in self._list_directory(site) if _METADATA_NAME.fullmatch(name)]
        prefix = f"{location.stem.lower()}-"
        entry = f"\n{location.name}{',' if location.suffix else '/'}".encode()
        return [name for name in names if name.lower().startswith(prefix)] or [
            name for name in names if entry in self._read_record(f"{site}/{name}/RECORD")
        ]


def _list_directory(path: Path) -> frozenset[str]:
    try:
        return frozenset(os.listdir(path))  # noqa: PTH208
    except OSError:
        return frozenset()


def _read_record(path: str) -> bytes:
    """Return the start of a distribution's list of files."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            return b"\n" + file.read(_RECORD_PREFIX_BYTES)
    except OSError:
        return b""


def _find_imports(text: str, package: str) -> Iterator[str]:
    text = _TYPE_CHECKING_BLOCK.sub("", text)
    for keyword in re.finditer("import", text):
        line_start = text.rfind("\n", 0, keyword.start()) + 1
        separators = [text.rfind(character, line_start, keyword.start()) + 1 for character in ";:"]
        statement = _IMPORT_STATEMENT.match(text, max(line_start, *separators))
        parent, clause = statement.groups() if statement else ("", "")
        names = _IMPORTED_NAME.findall(clause)
        if not parent:
            yield from names
            continue
        if level := len(parent) - len(parent.lstrip(".")):
            parent = f"{package.rsplit('.', level - 1)[0]}.{parent[level:]}".strip(".")
        # `from a import b` may name a submodule. If it does not, no source is found for it.
        yield from (parent, *(f"{parent}.{name}" for name in names))


def _find_data_files(source: Path, text: str) -> list[Path]:
    """Find files named by a suffix (".yaml"), a relative path, or a subdirectory and a name."""
    literals = {literal for literal in _PATH_LITERAL.findall(text) if literal[0] != "/"}
    names = [
        source.stem + literal if re.fullmatch(r"\.\w+", literal) else literal
        for literal in literals
        if "." in literal and not literal.endswith(".py")
    ]
    if not names:
        return []
    subdirectories = [path for path in source.parent.iterdir() if path.name in literals]
    paths = (directory / name for directory in (source.parent, *subdirectories) for name in names)
    return sorted(path for path in paths if path.is_file())
