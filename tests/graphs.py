"""What every graph must keep to. `conftest` checks each pipeline that a test runs."""

from apache_beam.pipeline import PipelineVisitor


class _Inputs(PipelineVisitor):
    def __init__(self):
        self.side_inputs, self.waiting = set(), {}

    def visit_transform(self, step):
        self.side_inputs.update(side.pvalue for side in step.side_inputs)
        if step.side_inputs:
            self.waiting[step.full_label] = step.inputs[0]


def steps_that_read_a_side_input_late(pipeline):
    """Each needs `elements.apart`, or Beam's in-process engine may lose the side input."""
    pipeline.visit(inputs := _Inputs())
    return [label for label, main in inputs.waiting.items() if main in inputs.side_inputs]
