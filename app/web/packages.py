"""Scripts and styles of other projects, served from the packages that install them."""

from importlib.util import find_spec
from pathlib import Path

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse

router = APIRouter(include_in_schema=False)

FILES = {
    "uplot.js": ("youplot", "vendor/uplot.iife.min.js"),
    "uplot.css": ("youplot", "vendor/uplot.min.css"),
    "swagger-ui.js": ("fastapi_swagger", "resources/swagger-ui-bundle.js"),
    "swagger-ui.css": ("fastapi_swagger", "resources/swagger-ui.css"),
}


@router.get("/static/packages/{name}")
def packaged(name: str) -> Response:
    if name not in FILES:
        raise HTTPException(404)
    package, file = FILES[name]
    spec = find_spec(package)  # Found without being imported, since we want none of its Python.
    assert spec and spec.origin, f"The dependency {package} is not installed."
    headers = {"Cache-Control": "private, max-age=3600", "X-Content-Type-Options": "nosniff"}
    return FileResponse(Path(spec.origin).parent / file, headers=headers)
