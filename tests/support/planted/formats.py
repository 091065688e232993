"""What the generator knows about each language and format. Templates are filled in with `string.Template`."""

from dataclasses import dataclass, replace
from fnmatch import fnmatchcase


@dataclass(frozen=True)
class Format:
    name: str
    files: str  # patterns, separated by spaces
    syntax: str = "code"  # chooses the reader and the notion of meaning
    grammar: str = ""  # a module of tree-sitter, and its function if that is not `language`
    delicate: str = r"[\"'].* .*[\"']"  # a line in which white space may well have meaning
    version_parts: tuple = ()
    is_changelog: bool = False
    may_be_union: bool = False
    # Code.
    call: str = "$name($argument);\n"
    wrapper: tuple = ("if ($name) {\n", "}\n")
    decorator: str = ""
    decorators_have_order: bool = False
    import_nodes: str = ""
    imports: tuple = ()  # each binds $name, if it mentions it
    effect_import: str = ""
    first_import: str = ""
    import_scopes: tuple = ()
    name_list: str = ""  # ends where another name can be added to an import
    as_braces: tuple = ()  # substitutions that give an import the form `prefix {a, b} suffix`
    # Everything else.
    units: tuple = ()  # (kind, pattern of its first line)
    dependency: str = ""
    package: str = ""  # a lockfile's entry
    package_name: str = ""


_C_VERSION = ("#define LIB_MAJOR 3\n#define LIB_MINOR 4\n#define LIB_PATCH 0\n", "int version[] = {\n3,\n4,\n0,\n};\n")
_C = Format(
    "c",
    "*.c",
    grammar="c",
    delicate=r"#\s*define|\\$|\".* .*\"",
    import_nodes="preproc_include",
    imports=('#include "$module.h"\n', "#include <$module.h>\n"),
    version_parts=_C_VERSION,
)
_JAVASCRIPT = Format(
    "javascript",
    "*.js *.mjs",
    grammar="javascript",
    delicate=r"[(=] ?/[^/*].*/|`|>[^<>]* [^<>]*<",
    import_nodes="import_statement",
    imports=(
        "import { $name } from '$module';\n",
        "import $name from '$module';\n",
        "import * as $name from '$module';\n",
        "import { other as $name } from '$module';\n",
    ),
    effect_import="import './$module.css';\n",
    name_list=r"import .*\{.*\w(?= ?\})",
    as_braces=(
        (r"import (\w+), \{", r"import {default as \1,"),
        (r"import (\w+) from", r"import {default as \1} from"),
    ),
    version_parts=(
        "const version = [\n  3,\n  4,\n  0,\n];\n",
        "const v = {\n  major: 3,\n  minor: 4,\n  fix: 0,\n};\n",
    ),
)
_LANGUAGES = (
    Format(
        "python",
        "*.py",
        grammar="python",
        call="$name($argument)\n",
        wrapper=("if $name:\n", ""),
        decorator="@$name\n",
        decorators_have_order=True,
        import_nodes="import_statement import_from_statement",
        imports=(
            "from $module import $name\n",
            "from $module import other as $name\n",
            "import $module as $name\n",
            "from .$module import $name\n",
        ),
        effect_import="from $module import *\n",
        first_import="from __future__ import annotations\n",
        import_scopes=(("if TYPE_CHECKING:\n", ""), ("try:\n", "except ImportError:\n    pass\n")),
        name_list=r"from \S+ import [\w, ]+$",
        as_braces=((r"(?s)\bimport\s+\(?([^)]*)\)?", r"import {\1}"),),
        version_parts=("VERSION = (\n    3,\n    4,\n    0,\n)\n", "MAJOR = 3\nMINOR = 4\nMICRO = 0\n"),
    ),
    _JAVASCRIPT,
    replace(_JAVASCRIPT, name="typescript", files="*.ts", grammar="typescript.language_typescript"),
    replace(_JAVASCRIPT, name="tsx", files="*.tsx *.jsx", grammar="typescript.language_tsx"),
    Format(
        "go",
        "*.go",
        grammar="go",
        call="$name($argument)\n",
        wrapper=("if $name {\n", "}\n"),
        import_nodes="import_spec",
        imports=(
            '"example.com/$module/$name"\n',
            '$name "example.com/$module"\n',
            '"example.com/$module/$name/v2"\n',
            '"example.com/$module/$name.v3"\n',
        ),
        version_parts=("const (\n\tMajor = 3\n\tMinor = 4\n\tPatch = 0\n)\n",),
    ),
    Format(
        "rust",
        "*.rs",
        grammar="rust",
        wrapper=("if $name {\n", "}\n"),
        decorator="#[cfg($name)]\n",
        import_nodes="use_declaration",
        imports=("use $module::$name;\n", "use $module::other as $name;\n", "use $module::$name::{self};\n"),
        name_list=r"use .*\{.*\w(?=\};)",
        version_parts=("const VERSION: [u8; 3] = [\n    3,\n    4,\n    0,\n];\n",),
    ),
    Format(
        "java",
        "*.java",
        grammar="java",
        decorator="@$name\n",
        import_nodes="import_declaration",
        imports=("import org.$module.$name;\n",),
        version_parts=("static final int[] VERSION = {\n    3,\n    4,\n    0,\n};\n",),
    ),
    _C,
    replace(_C, name="c++", files="*.cc *.cpp *.hpp", grammar="cpp"),
    Format(
        "c#",
        "*.cs",
        grammar="c_sharp",
        decorator="[$name]\n",
        import_nodes="using_directive",
        imports=("using $module;\n", "using $name = $module.Other;\n"),
        version_parts=("const int Major = 3;\nconst int Minor = 4;\nconst int Build = 0;\n",),
    ),
    Format(
        "ruby",
        "*.rb",
        grammar="ruby",
        call="$name($argument)\n",
        wrapper=("if $name\n", "end\n"),
        version_parts=("MAJOR = 3\nMINOR = 4\nTINY = 0\n",),
    ),
    Format(
        "php",
        "*.php",
        grammar="php.language_php",
        call="$name($$$argument);\n",
        decorator="#[$name]\n",
        import_nodes="namespace_use_declaration",
        imports=("use $module\\$name;\n", "use $module\\Other as $name;\n"),
    ),
    Format(
        "kotlin",
        "*.kt",
        grammar="kotlin",
        call="$name($argument)\n",
        decorator="@$name\n",
        import_nodes="import",
        imports=("import org.$module.$name\n", "import org.$module.Other as $name\n"),
    ),
    Format(
        "swift",
        "*.swift",
        grammar="swift",
        call="$name($argument)\n",
        wrapper=("if $name {\n", "}\n"),
        decorator="@$name\n",
        import_nodes="import_declaration",
        imports=("import $module\n",),
    ),
    Format(
        "shell",
        "*.sh",
        grammar="bash",
        delicate=r"\w=|\\$|\[ ",
        call='$name "$$$argument"\n',
        wrapper=("if $name; then\n", "fi\n"),
        version_parts=("MAJOR=3\nMINOR=4\nPATCH=0\n",),
    ),
    Format("css", "*.css", grammar="css", delicate=r"\w ?[.:#]\w.*\{", call="", wrapper=()),
)

_JSON = Format(
    "json",
    "*.json",
    "json",
    units=(("key", r'"(?P<name>[^"]+)": '), ("item", r"\S")),
    version_parts=(
        '"release": {\n  "major": 3,\n  "minor": 4,\n  "patch": 0\n}\n',
        '"version_info": [\n  3,\n  4,\n  0\n]\n',
    ),
)
_TOML = Format(
    "toml",
    "*.toml",
    "toml",
    units=(("key", r"(?P<name>[\w.-]+) *= "), ("item", r"[\"'{\d]")),
    version_parts=("major = 3\nminor = 4\npatch = 0\n",),
)
_PROSE = Format("markdown", "*.md", "prose", units=(("entry", r"[-*+] "), ("paragraph", r"\w")))
_LIST = Format("authors", "AUTHORS AUTHORS.txt", "list", units=(("item", r"\w"),), may_be_union=True)
_LOCKED = '[[package]]\nname = "$name"\nversion = "$version"\nsource = '
_LOCKED_NAME = r'\[\[package\]\]\nname = "(.+)"'

# The first that matches a file's name is its format.
FORMATS = (
    *_LANGUAGES,
    replace(
        _JSON,
        name="package-lock.json",
        files="package-lock.json",
        package='"node_modules/$name": {\n  "version": "$version",\n  "dependencies": {\n    "$needs": "*"\n  }\n}\n',
        package_name=r'"node_modules/((?:@[^/]+/)?[^/]+)": \{',
    ),
    replace(
        _TOML,
        name="uv.lock",
        files="uv.lock",
        package=_LOCKED
        + '{ registry = "https://example.com/simple" }\ndependencies = [\n    { name = "$needs" },\n]\n',
        package_name=_LOCKED_NAME,
        dependency='{ name = "$name", specifier = "$constraint" },\n',
    ),
    replace(
        _TOML,
        name="Cargo.lock",
        files="Cargo.lock",
        package=_LOCKED + '"registry+https://example.com/index"\ndependencies = [\n "$needs",\n]\n',
        package_name=_LOCKED_NAME,
    ),
    replace(
        _LIST,
        name="go.sum",
        files="go.sum",
        may_be_union=False,
        package="$name v$version h1:c2FtcGxl=\n$name v$version/go.mod h1:bW9k=\n",
        package_name=r"(\S+) v\S+/go\.mod ",
    ),
    replace(_JSON, name="package.json", files="package.json"),
    _JSON,
    replace(_TOML, name="pyproject.toml", files="pyproject.toml", dependency='"$name$constraint",\n'),
    replace(_TOML, name="Cargo.toml", files="Cargo.toml"),
    _TOML,
    Format(
        "yaml",
        "*.yml *.yaml",
        "yaml",
        delicate=r"^ +[\w-]",
        units=(("key", r"(?P<name>[\w.-]+):\s"), ("item", r"- ")),
        version_parts=("release:\n  major: 3\n  minor: 4\n  patch: 0\n",),
    ),
    Format(
        "xml",
        "*.xml *.resx *.csproj",
        "xml",
        units=(("element", r"<\w"),),
        may_be_union=True,
        version_parts=("<Major>3</Major>\n<Minor>4</Minor>\n<Patch>0</Patch>\n",),
    ),
    Format(
        "makefile",
        "Makefile",
        "make",
        delicate=r"^\t|\\$",
        units=(("definition", r"(?P<name>\w[\w-]*):(?!=)"), ("key", r"(?P<name>\w+) *[:?]?="), ("statement", r"[^#]")),
    ),
    replace(_LIST, name="requirements", files="*requirements*.txt", dependency="$name$constraint\n"),
    _LIST,
    replace(_PROSE, name="changelog.md", files="CHANGE*.md History.md", is_changelog=True, may_be_union=True),
    replace(_PROSE, name="changelog.rst", files="CHANGE*.rst changelog.rst", is_changelog=True, may_be_union=True),
    _PROSE,
    replace(_PROSE, name="rest", files="*.rst"),
)

# Files that look like JSON or YAML, but that only a package manager writes.
_WITHOUT_A_PROFILE = ("*lock.*", "npm-shrinkwrap.json")


def format_of(name):
    found = next((each for each in FORMATS if any(fnmatchcase(name, files) for files in each.files.split())), None)
    if found and not found.package and any(fnmatchcase(name, files) for files in _WITHOUT_A_PROFILE):
        return None
    return found
