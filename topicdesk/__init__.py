"""The Python client of Topicdesk. It needs only httpx."""

from topicdesk.client import Client
from topicdesk.transport import TopicdeskError

__all__ = ["Client", "TopicdeskError"]
