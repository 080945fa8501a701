"""A run's log for TensorBoard."""

import secrets
import time
from collections.abc import Iterable
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from rush_agents.training.folder import EVENT_FILES
from rush_agents.training.progress import LogRow


class TensorBoardLog:
    """Starts over from `rows`, so that a resumed run shows no step twice and misses none.

    It writes at once, where `SummaryWriter` would meet a full disk in a thread of its own.
    """

    def __init__(self, folder: Path, rows: list[LogRow]) -> None:
        earlier = list(folder.glob(EVENT_FILES))
        self._path = folder / EVENT_FILES.replace("*", f"{int(time.time())}.{secrets.token_hex(4)}")
        self._path.parent.mkdir(exist_ok=True)
        self._began = time.time() - (rows[-1]["seconds"] if rows else 0)
        first = Event(wall_time=self._began, file_version="brain.Event:2")
        self._append([first, *map(self._event, rows)])
        for path in earlier:
            path.unlink()

    def add(self, row: LogRow) -> None:
        self._append([self._event(row)])

    def _event(self, row: LogRow) -> Event:
        values = [Summary.Value(tag=tag, simple_value=row[tag]) for tag in row if "/" in tag]
        when = self._began + row["seconds"]
        return Event(wall_time=when, step=int(row["steps"]), summary=Summary(value=values))

    def _append(self, events: Iterable[Event]) -> None:
        with self._path.open("ab") as file:
            writer = RecordWriter(file)
            for event in events:
                writer.write(event.SerializeToString())
