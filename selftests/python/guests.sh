#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# What the model cannot show: the module's waking, and a second node.
export PYTHONPATH=$PWD/build/python
exec /usr/bin/python3 selftests/python/tap.py messages.Lifetimes \
	waiting.Asyncio.test_a_cancelled_receive_takes_no_message \
	waiting.Signals.test_an_interrupted_send_goes_on \
	services.Services.test_two_nodes \
	kv_cache.KvCache.test_through_a_death_and_a_restart
