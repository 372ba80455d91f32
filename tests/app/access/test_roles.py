"""Every route, with every role. A new route fails here until it is given its place."""

import re

from app.application import ROUTERS
from tests.servers import Client

ROLES = "client", "officer", "system", "monitor", "auditor", "admin"

ALLOWED = {
    (): "POST /desk/leave",  # No key opens it, but only the claim that it gives up.
    (None, *ROLES): "GET /health, GET /ready, GET /sign-in, POST /sign-in",
    ROLES: """GET /docs, GET /openapi.json, GET /static/{name}, POST /sign-out""",
    ("client", "officer", "system", "admin"): """
        POST /predict, POST /reports, POST /reports/file, POST /reports/{id:path}/review,
        POST /v1alpha1/comments:analyze, POST /v1alpha1/comments:suggestscore, GET /$discovery/rest,
        GET /label-studio/health, POST /label-studio/setup, POST /label-studio/predict""",
    ("client", "officer", "system", "auditor", "admin"): "GET /form, GET /reports/{id:path}",
    ("officer", "system", "admin"): """
        POST /label, POST /label-studio/webhook, GET /reviews, POST /labels/{id:path}/review,
        POST /labels/{id:path}/opinions, POST /labels/{id:path}/confirm,
        GET /, POST /desk/next, POST /desk/decide, POST /desk/undo, POST /desk/correct, POST /desk/heartbeat""",
    ("officer", "system", "auditor", "admin"): """
        GET /labels, GET /labels/{id:path}, GET /classes, GET /history, GET /case, GET /desk/form,
        GET /candidate/differences""",
    ("auditor", "admin"): "GET /audit, GET /audit-log, GET /reports, GET /imports",
    ("officer", "system", "monitor", "auditor", "admin"): """
        GET /metrics, GET /metrics/prometheus, GET /metrics/transparency.csv, GET /dashboard, GET /models,
        GET /candidate, GET /automation, GET /agreement, GET /workload, GET /model-card, GET /tunings""",
    ("admin",): """
        PUT /form, POST /update, POST /rebuild, POST /candidate/promote, DELETE /candidate,
        POST /learning/pause, POST /learning/resume,
        POST /models/{version}/rollback, POST /models/resume, POST /withdrawals, POST /classes/rename,
        POST /classes/merge, PATCH /labels/{id:path}, DELETE /labels/{id:path}, DELETE /reports/{id:path},
        PUT /holds/{id:path}, DELETE /holds/{id:path}, GET /retention, PUT /retention, POST /retention/run,
        PUT /automation, GET /admin/automation, POST /labels/{id:path}/settle,
        POST /source-alerts/{id}/remedy, POST /source-alerts/{id}/dismiss,
        GET /files, POST /import/preview, POST /import, GET /export, GET /admin, GET /admin/choices,
        GET /admin/candidate, GET /admin/copies, POST /admin/erasures, GET /admin/expiry, POST /admin/expiry,
        POST /admin/form-file, POST /predict/file,
        POST /tunings, DELETE /tunings/{id}, GET /admin/tuning-cost, POST /admin/tuning,
        POST /webhooks, GET /webhooks, DELETE /webhooks/{id}, POST /webhooks/{id}/test, POST /webhooks/{id}/enable,
        GET /webhooks/deliveries, POST /webhooks/deliveries/{id}/resend""",
}
ROUTES = {route.strip(): roles for roles, routes in ALLOWED.items() for route in routes.split(",")}


def test_every_route_has_its_place():
    served = {f"{method} {route.path}" for router in ROUTERS for route in router.routes for method in route.methods}
    assert served | {"GET /openapi.json"} == set(ROUTES)


def test_an_auditor_can_only_read():
    assert [route for route, roles in ROUTES.items() if "auditor" in roles and not route.startswith("GET ")] == [
        "POST /sign-in",
        "POST /sign-out",
    ]


def test_every_route_admits_exactly_its_roles(start):
    service = start(trainer=False)
    keys = {role: service.new_key(role) for role in ROLES}
    admitted = {route: [] for route in ROUTES}
    for role, key in {None: None, **keys}.items():
        with Client(service.url, key) as client:
            for route in ROUTES:
                method, path = route.split()
                body = {"data": {"key": keys["admin"]}} if path == "/sign-in" else {"json": {}}
                status = client.request(method, re.sub("{.*}", "1", path), **body).status_code
                client.cookies.clear()
                assert status < 500, route
                if status != (403 if role and path != "/desk/leave" else 401):
                    admitted[route].append(role)
    assert {route: tuple(roles) for route, roles in admitted.items()} == ROUTES


def test_a_browser_is_led_from_a_forbidden_page_to_its_own(start):
    service = start(trainer=False)
    response = Client(service.url, service.new_key("monitor")).get("/", headers={"Accept": "text/html"})
    assert (response.status_code, response.headers["Location"]) == (303, "/dashboard")


def test_the_shortcut_for_single_texts_admits_the_same_roles_as_its_route(start):
    service = start(trainer=False)
    answers = {role: Client(service.url, service.new_key(role)).post("/predict", json={"text": "a"}) for role in ROLES}
    assert tuple(role for role, answer in answers.items() if answer.is_success) == ROUTES["POST /predict"]
