"""What Swagger fills in works as it stands."""

# In an order that a newcomer might take. Each must have ended before the next.
STEPS = [
    "/tokens",
    "/printers/{name}/doctor",
    "/printers/{name}/home",
    "/printers/{name}/jog",
    "/printers/{name}/purge",
    "/printers/{name}/rehearsal",
    "/printers/{name}/zeroing",
    "/printers/{name}/zeroing/step",
    "/printers/{name}/zeroing/cancel",
    "/printers/{name}/calibration/bed",
    "/printers/{name}/calibration/line",
    "/printers/{name}/calibration/bias",
    "/printers/{name}/confirm",
    "/campaigns/dry-run",
    "/campaigns",
    "/gcode",
    "/episodes/{episode_id}/exclude",
    "/studies",
    "/studies/{study_id}/ask",
    "/studies/{study_id}/tell",
    "/studies/{study_id}/predict",
    "/schedules",
    "/explorations",
]


def examples(schema):
    """Of every route that takes JSON, by path."""
    found = {}
    for path, methods in schema["paths"].items():
        for operation in methods.values():
            if body := operation.get("requestBody", {}).get("content", {}).get("application/json"):
                reference = body["schema"].get("anyOf", [body["schema"]])[0]["$ref"]
                model = schema["components"]["schemas"][reference.rpartition("/")[2]]
                found[path.removeprefix("/api")] = model["examples"][0]
    return found


def test_every_example_works_on_a_new_lab(make_lab, api, start_worker):
    lab = make_lab({"sim": {"port": "sim", "sim": {"self_service": True}}})
    client = api(lab)
    start_worker(lab)
    bodies = examples(client.get("/openapi.json").json())
    assert set(bodies) <= set(STEPS)
    for step in STEPS:
        path = step.format(name="sim", episode_id=1, study_id=1)
        reply = client.post(f"/api{path}", json=bodies.get(step))
        assert reply.is_success, f"{path}: {reply.text}"
        if step == "/campaigns":
            assert "campaign.completed" in client.get("/api/campaigns/1/events").text
