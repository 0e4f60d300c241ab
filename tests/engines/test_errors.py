"""A `UserError` on its way from a worker to the user."""

import traceback

import apache_beam as beam
import pytest

from transforms.errors import UserError

JAVA = (
    "java.lang.RuntimeException: Error received from SDK harness for instruction 3: {}\n\tat org.apache.Some(A.java:1)"
)


def fail(message):
    raise UserError(message)


def trace_of(call):
    try:
        call()
    except Exception:
        return traceback.format_exc()


def test_in_a_users_pipeline_it_reads_as_its_message():
    with pytest.raises(UserError) as caught, beam.Pipeline("FnApiRunner") as pipeline:
        pipeline | beam.Create(["Give --min_count."]) | beam.Map(fail)
    assert traceback.format_exception_only(caught.value) == ["transforms.errors.UserError: Give --min_count.\n"]


@pytest.mark.parametrize("wrapping", ["{}", JAVA])
@pytest.mark.parametrize("message", ["\"thé\\n\": 抹茶 at C:\\x, 'a'.", "Two\nlines.", "caf\udce9.dat"])
def test_the_message_is_recovered_from_a_stack_trace(message, wrapping):
    trace = wrapping.format(trace_of(lambda: fail(message))).encode().decode()
    assert str(UserError.behind(RuntimeError(trace))) == message.replace("\udce9", "\\udce9")


@pytest.mark.parametrize("kind", UserError.__subclasses__())
def test_every_kind_of_refusal_is_recovered(kind):
    trace = JAVA.format("".join(traceback.format_exception(kind("Raise --min_count."))))
    assert str(UserError.behind(RuntimeError(trace))) == "Raise --min_count."


def test_a_fault_in_the_handling_of_one_is_not_taken_for_it():
    def mishandle():
        try:
            fail("Handled.")
        except UserError:
            raise KeyError(1)  # noqa: B904

    assert UserError.behind(RuntimeError(JAVA.format(trace_of(mishandle)))) is None
