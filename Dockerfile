ARG BASE=python:3.14-slim-trixie

FROM ${BASE} AS build
# --build-arg EXTRAS="--extra embeddings" adds sentence embeddings.
ARG EXTRAS=""
RUN python3 -m venv /tools && /tools/bin/pip install --no-cache-dir uv
ENV UV_PROJECT_ENVIRONMENT=/opt/topicdesk UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 UV_PYTHON=python3
WORKDIR /source
# Dependencies first, so that a change to the code reuses their layer.
COPY pyproject.toml uv.lock ./
RUN /tools/bin/uv sync --frozen --no-dev --no-install-project $EXTRAS
COPY . .
RUN /tools/bin/uv sync --frozen --no-dev --no-editable $EXTRAS

FROM ${BASE}
RUN useradd --uid 10001 --create-home topicdesk && install -d -o topicdesk -m 700 /data
COPY --from=build /opt/topicdesk /opt/topicdesk
ENV PATH=/opt/topicdesk/bin:$PATH TOPICDESK_DATABASE_URL=sqlite:////data/topicdesk.db NUMBA_CACHE_DIR=/home/topicdesk/kernels
ENV HF_HOME=/data/hub TOPICDESK_LOG_FORMAT=json TOPICDESK_LOG_REQUESTS=true
USER topicdesk
# On another type of CPU than the builder's, the first start compiles them again.
RUN python -m core.warm_up
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=90s CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
ENTRYPOINT ["topicdesk"]
CMD ["serve", "--host", "0.0.0.0"]
