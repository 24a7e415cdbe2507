"""What the program hands one resource. The provider takes it out again, so it is never stored."""

import base64
import hashlib
import pickle
from dataclasses import dataclass
from typing import Any

from hbase_tables.cluster.apply import Job
from hbase_tables.cluster.session import Handover

KEY = "__order"


@dataclass(frozen=True)
class Order:
    state: dict[str, Any]
    """The resource's inputs, and its outputs once the job is done."""
    job: Job | None = None
    shell: Handover | None = None

    def revision(self, previous: str) -> str:
        """Changes whenever there is work, also the same work again, and pins a saved plan to its statements."""
        if not self.job:
            return previous
        work = (previous, self.job.plan.changes, [statement.text for statement in self.job.statements])
        return hashlib.sha256(ascii(work).encode()).hexdigest()[:16]

    def pack(self) -> str:
        return base64.b64encode(pickle.dumps(self)).decode()

    @staticmethod
    def unpack(packed: str) -> "Order":
        order: Order = pickle.loads(base64.b64decode(packed))
        return order
