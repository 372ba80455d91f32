import re

from app.web import pages
from tests.servers import Client

BROWSER = {"Accept": "text/html"}


def test_signing_in_leads_each_role_to_a_page_that_it_may_use(start):
    service = start()
    assert service.get("/sign-in").headers["location"] == "/"
    for role, home in ("officer", "/"), ("monitor", "/dashboard"), ("admin", "/"):
        key, browser = service.new_key(role), Client(service.url)
        assert browser.get("/", headers=BROWSER).headers["location"] == "/sign-in"
        response = browser.post("/sign-in", data={"key": f" {key}\n"})
        cookie = response.headers["set-cookie"].lower()
        assert "httponly" in cookie and "samesite=strict" in cookie and "secure" not in cookie and key not in cookie
        assert response.headers["location"] == home
        offered = re.findall(r'<a href="(/\w*)"', browser.get(home).text.partition("<main")[0])
        assert offered == [page.path for page in pages.PAGES if not page.unless and browser.get(page.path).is_success]
    for key, status in (service.new_key("client"), 403), ("rd_wrong", 401), ("", 401):
        response = service.post("/sign-in", data={"key": key})
        assert response.status_code == status and "set-cookie" not in response.headers


def test_the_cookie_is_secure_under_https_and_ends_with_signing_out(start):
    service = start()
    form = {"key": service.new_key("officer")}
    proxied = Client(service.url).post("/sign-in", data=form, headers={"Origin": service.url.replace("http", "https")})
    assert "secure" in proxied.headers["set-cookie"].lower()
    foreign = {"Origin": "https://example.invalid"}
    assert service.post("/sign-in", data=form, headers=foreign).status_code == 403
    cookie = {"Cookie": service.post("/sign-in", data=form).headers["set-cookie"].partition(";")[0]}
    assert service.post("/desk/next", json={"tab": "a"}, headers=foreign).status_code == 403
    assert service.get("/labels", headers=cookie).status_code == 200
    service.post("/sign-out")
    assert service.get("/labels", headers=cookie).status_code == 401


def test_a_page_is_neither_kept_nor_framed_and_runs_only_our_scripts(start):
    headers = start().get("/").headers
    assert headers["cache-control"] == "no-store" and headers["x-content-type-options"] == "nosniff"
    policy = headers["content-security-policy"].split("; ")
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(policy)


def test_two_services_on_one_host_keep_their_sign_ins_apart(start):
    services, browser = [start(trainer=False) for _ in range(2)], Client("")
    for service in services:
        browser.post(f"{service.url}/sign-in", data={"key": service.new_key("officer")})
    assert [browser.get(f"{service.url}/labels").status_code for service in services] == [200, 200]


def test_signing_in_leads_back_only_to_a_page_of_ones_own(start):
    service = start(trainer=False)
    key = service.new_key("officer")
    for to, location in ("/history", "/history"), ("/admin", "/"), ("https://example.invalid/", "/"):
        assert service.post("/sign-in", data={"key": key, "to": to}).headers["location"] == location
