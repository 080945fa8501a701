"""Ray learns its own address by looking up a route to a public server. Use the test's head."""

import os

from ray._private import services

_from_perspective = services.node_ip_address_from_perspective
services.node_ip_address_from_perspective = lambda address=None: _from_perspective(
    address or os.environ["TEST_HEAD_ADDRESS"]
)
