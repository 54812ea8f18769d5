#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Turn Prometheus' text format into JSON, by Prometheus' own parser."""

import json
import sys

from prometheus_client.parser import text_string_to_metric_families

json.dump(
    [
        {
            "name": sample.name,
            "type": family.type,
            "labels": sample.labels,
            "value": sample.value,
        }
        for family in text_string_to_metric_families(sys.stdin.read())
        for sample in family.samples
    ],
    sys.stdout,
)
