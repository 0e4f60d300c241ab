# One image is the template's launcher and the workers' environment, on Dataflow, Flink and Spark.
# Build it from the project's root: docker build --file templates/Dockerfile .

FROM gcr.io/dataflow-templates-base/python314-template-launcher-base:latest AS launcher

# The tag must be the Beam release in requirements.txt. The entry point stays Beam's, which workers need.
FROM apache/beam_python3.14_sdk:2.77.0
COPY --from=launcher /opt/google/dataflow/python_template_launcher /opt/google/dataflow/python_template_launcher

WORKDIR /template
COPY requirements.txt .
RUN pip install --no-cache-dir --requirement requirements.txt

COPY setup.py pyproject.toml requirements.txt MANIFEST.in README.md /source/
COPY pipelines /source/pipelines
COPY transforms /source/transforms
RUN pip install --no-cache-dir "/source[dataflow]" && rm -r /source

# Numba loads a cached kernel only for the processor that it was compiled for, so every machine is taken to be this one.
ARG CPU_NAME=x86-64-v3
ARG CPU_FEATURES=+avx2,+bmi2,+popcnt
ENV NUMBA_CPU_NAME=$CPU_NAME NUMBA_CPU_FEATURES=$CPU_FEATURES NUMBA_CACHE_DIR=/opt/kernels OPENBLAS_NUM_THREADS=1
COPY templates/compile_kernels.py .
# Workers may run as any user, and add the kernels that these jobs miss.
RUN python compile_kernels.py && chmod -R a+rwX /opt/kernels

COPY templates/mreclat_main.py templates/apriori_main.py ./
# COMMAND is mreclat or apriori. IMAGE is the name that this image is pushed under, which the launcher gives to workers.
ARG COMMAND=mreclat
ARG IMAGE
ENV FLEX_TEMPLATE_PYTHON_PY_FILE=/template/${COMMAND}_main.py MRECLAT_IMAGE=$IMAGE
