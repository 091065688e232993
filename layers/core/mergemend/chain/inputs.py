"""The repository and the task, which Prepare saves and the stages with no forge access open."""

from collections.abc import Iterator
from contextlib import contextmanager

from mergemend.chain.artifacts import INDEX, REPOSITORY, Assignment
from mergemend.chain.store import Store
from mergemend.git import bundle
from mergemend.git.repository import Repository
from mergemend.task import Task


def save(store: Store, repository: Repository, task: Task) -> None:
    # The deadline is for fetching, which is over.
    repository.deadline = None
    with store.writing(REPOSITORY) as path, store.writing(INDEX) as index:
        bundle.write_repository(repository, task.head, task.base, path, index)
    store.put(Assignment(task=task))


@contextmanager
def opened(store: Store) -> Iterator[tuple[Repository, Task]]:
    with Repository.scratch() as repository:
        with store.reading(REPOSITORY) as path, store.reading(INDEX) as index:
            bundle.read_repository(repository, path, index)
        yield repository, store.get(Assignment).task
