"""Reaching a model through the user's own `dspy.LM`."""

import dspy
from dspy import lm15
from dspy.utils.exceptions import LMError

from veridic.errors import UsageError
from veridic.models.call import DRAW
from veridic.models.transports.clients import DEFAULT_TIMEOUT
from veridic.models.transports.hosted import HostedClient


class GivenClient(HostedClient):
    """The LM keeps its key, address and cache. Veridic's methods set the temperature and the length of a reply."""

    def __init__(self, lm: dspy.BaseLM) -> None:
        self._lm, self._timeout = lm.copy(num_retries=0), lm.kwargs.get("timeout") or DEFAULT_TIMEOUT
        self.model = self.address = lm.model
        self.served = {}
        self.key_advice = self.address_advice = "Check the dspy.LM that you gave as the model."

    def complete(self, request: lm15.Request) -> lm15.Response:
        try:
            return self._lm(request, rollout_id=DRAW.get() if request.config.temperature else None)
        except LMError as error:
            if isinstance(error.__cause__, lm15.LM15Error):
                raise error.__cause__ from None
            raise UsageError(f"{self.model} failed: {' '.join(str(error).split())}") from None
