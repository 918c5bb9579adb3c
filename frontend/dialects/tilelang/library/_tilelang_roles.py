"""Schedules that deal a kernel's statements out to warps. The kernel means the same without one, so tirc drops it."""

import contextlib

import _tilelang_primitives as primitives

WSID = "tl.ws_op_id"


class _Description:
    def __init__(self, *parts, **named_parts):
        pass


WSInstr = WSPipeline = WSRole = WSSchedule = WSOpRef = _Description


class WSScope(_Description):
    ROOT = "tl.ws_scope_root"


class WSSync(_Description):
    producer_acquire = producer_commit = consumer_wait = consumer_release = _Description


def annotate_ws_schedule(schedule):
    primitives.remark("the warps' roles are not taken from this schedule; the statements run in order")


def annotate_ws_pipeline_depth(depth_map):
    """A hint for the schedule."""


def ws_op(op_id):
    return contextlib.nullcontext()
