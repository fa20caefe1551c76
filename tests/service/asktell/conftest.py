import pytest

from service.lab.thinker import Thinker

OVEN = {
    "name": "oven",
    "inputs": [{"name": "heat", "low": 20, "high": 200}, {"name": "minutes", "low": 1, "high": 60}],
    "outputs": ["strength"],
    "seed": 0,
}


class Study:
    """A study as a client sees it."""

    def __init__(self, client, url):
        self.client, self.url = client, url

    def post(self, action, **body):
        return self.client.post(f"{self.url}/{action}", json=body)

    def ask(self, count):
        return self.post("ask", count=count).raise_for_status().json()

    def tell(self, *results):
        return self.post("tell", results=results)

    def predict(self, *points):
        return self.post("predict", points=points).raise_for_status().json()

    def upload(self, data):
        return self.client.post(f"{self.url}/upload", files={"file": ("runs.csv", data)})

    def table(self):
        return self.client.get(f"{self.url}/trials.csv").text

    def counts(self):
        return {state: n for state, n in self.client.get(self.url).json()["trials"].items() if n}


@pytest.fixture(scope="package")
def thinker():
    """One fitting process for all of these tests, since it takes seconds to start."""
    thinker = Thinker()
    yield thinker
    thinker.close()


@pytest.fixture
def serve(make_lab, api, thinker, monkeypatch):
    """Starts one more server on a database."""
    monkeypatch.setattr("service.api.app.Thinker", lambda: shared)
    shared = Thinker()
    shared.submit = thinker.submit
    return lambda database=None: api(make_lab(database=database))


@pytest.fixture
def new_study(serve):
    def create(database=None, **changes):
        client = serve(database)
        made = client.post("/api/studies", json=OVEN | changes).raise_for_status().json()
        return Study(client, f"/api/studies/{made['id']}")

    return create
