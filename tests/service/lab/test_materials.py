from service.lab.materials import list_materials
from service.lab.printers import ensure_setup, setup_fields
from service.storage.tables import ModelRow


def test_each_material_planner_and_setup_shows_its_latest_model(make_lab, database):
    lab = make_lab(database=database)
    subjects = [("gel", "exact", "a"), ("gel", "exact", "b"), ("gel", "greedy", "a"), ("clay", "exact", "b")]
    with lab.db.write() as session:
        for material, planner, printer in [*subjects, *subjects[:3], ("wax", "exact", "a")]:
            setup = ensure_setup(session, setup_fields(printer, lab.settings.printer("sim")))
            session.add(
                ModelRow(setup_id=setup.id, material=material, planner=planner, history="", prints=1, data={})
            )
            session.flush()
        found = {
            name: [one.model_id for one in list_materials(session, name)] for name in (None, "gel", "ink")
        }
    assert found == {None: [4, 7, 6, 5, 8], "gel": [7, 6, 5], "ink": []}
