"""Scripts that we install into projects. They use only the standard library of Python 3.9."""

from functools import cache
from hashlib import sha256
from pkgutil import get_data

FOLDER = ".agentteams/bin"
GATE = f"{FOLDER}/agentteams-gate.py"
SHIM = f"{FOLDER}/agentteams-runner-mcp.py"
READER = f"{FOLDER}/goose-readfs-mcp.py"

_SOURCES = {GATE: "gate.py", SHIM: "shim.py", READER: "readfs.py"}
PATHS = frozenset(_SOURCES)

# Hosts start us in whatever folder the session is in, so this looks upward for the script: from
# there, then from where Claude started, since its shell can leave the project. It runs the very
# bytes that it hashed, and passes over any other file of that name. It lives in hosts' files, so it
# is one line, free of whatever their parsers and template engines would act on.
_BOOTSTRAP = (
    "import hashlib,os,sys;"
    "_,p,h,*a=sys.argv;"
    'D=[d.split("/") for d in (os.getcwd(),os.getenv("CLAUDE_PROJECT_DIR")) if d];'
    'F=["/".join(d[:i]+[p]) for d in D for i in range(len(d),0,-1)];'
    'B=((f,open(f,"rb").read(99999).replace(b"\\r\\n",b"\\n"))'
    " for f in F if os.path.isfile(f) and os.access(f,os.R_OK));"
    "f,b=next((x for x in B if hashlib.sha256(x[1]).hexdigest()==h),(0,0));"
    'f or (print(p,"is missing or was changed. Run: agentteams sync",file=sys.stderr),sys.exit(2));'
    "sys.argv=[f]+a;"
    'exec(compile(b,f,"exec"),dict(__name__="__main__",__file__=f))'
)


@cache
def script(path: str) -> bytes:
    """The content that belongs at a project's `path`."""
    content = get_data(__name__, _SOURCES[path])
    assert content is not None
    return content


@cache
def arguments(path: str) -> tuple[str, ...]:
    """The interpreter arguments that start the script at `path`, from any folder of a project."""
    digest = sha256(script(path).replace(b"\r\n", b"\n")).hexdigest()
    return ("-I", "-S", "-c", _BOOTSTRAP, path, digest)
