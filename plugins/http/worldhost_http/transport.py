from worldhost import hookimpl
from worldhost.transport import Transport


@hookimpl
def worldhost_transport() -> Transport:
    return Transport()
