"""Exports, backups and restores. None of them needs a server, or minds one."""

from pathlib import Path
from typing import Annotated

import typer

from service.cli.options import TERMINAL, ConfigOption, lab_at, say
from service.errors import InputError
lazy from service.archive.backup import back_up
lazy from service.archive.backup import restore as restore_lab
lazy from service.archive.bundle import campaign_zip
lazy from service.archive.sheets import episode_ids, episodes_csv, segments_csv
lazy from service.settings import load_settings


def export(
    campaign: Annotated[int, typer.Argument(help="The campaign's id.")],
    file: Annotated[Path, typer.Argument(help="A new file that ends in .zip or .csv.")],
    episodes: Annotated[
        bool, typer.Option("--episodes", help="In a CSV file, a row for each print, not each segment.")
    ] = False,
    config: ConfigOption = None,
) -> None:
    """Export a campaign as CSV, or as a zip with its photos, G-code and settings."""
    if (suffix := file.suffix.lower()) not in (".zip", ".csv"):
        raise InputError(f"{file} must end in .zip or .csv.")
    lab = lab_at(config)
    ids, sheet = episode_ids(lab, campaign), episodes_csv if episodes else segments_csv
    output = file.open("xb")
    try:
        with output:
            output.writelines(campaign_zip(lab, campaign, ids) if suffix == ".zip" else sheet(lab, ids))
    except BaseException:
        file.unlink()  # half a table would pass for a whole one
        raise
    say(f"Wrote {file}. Episodes: {len(ids)}.")


def backup(file: Annotated[Path, typer.Argument(help="A new file.")], config: ConfigOption = None) -> None:
    """Copy the whole lab, photos included, into one file. The printers need not stop."""
    say(f"Wrote {file}. {_contents(back_up(load_settings(config), file))}")


def restore(
    file: Annotated[Path, typer.Argument(help="A backup, or another lab's beadloop.db.")],
    config: ConfigOption = None,
) -> None:
    """Fill an empty SQLite or Postgres database from a backup."""
    say(f"Restored {file}. {_contents(restore_lab(load_settings(config), file, TERMINAL))}")
    say("Each printer now waits for `beadloop confirm --bed-cleared --syringe-ml ML`.")


def _contents(counts: dict[str, int]) -> str:
    return " ".join(f"{name.capitalize()}: {counts[name]}." for name in ("campaigns", "episodes", "photos"))
