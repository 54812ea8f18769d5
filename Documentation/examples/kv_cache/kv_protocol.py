# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What the KV cache's server and clients agree on.

A block holds the keys and values of some tokens, and is known by a hash of the
prompt up to its end. Blocks lie in the slots of one region of the server's.

A client sends hashes, with the tag FIND or RESERVE. The server answers with the
region's key, and a slot for each of as many of the first hashes as it can serve.
If there are any, the client moves all with one get or put, whose notice ends the
exchange. Until then the server does not reuse those slots.

Messages are arrays of 64-bit words.
"""

SERVICE = "kv-cache"
FIND, RESERVE, ANSWER = range(3)
BLOCK_BYTES = 32 << 10
BLOCKS_MAX = 4096
