FROM python:3.11-slim-bookworm AS build

# PyPI's torch for Linux brings several gigabytes of CUDA.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PATH=/opt/replaydesk/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /source
COPY constraints.txt .
RUN python -m venv /opt/replaydesk && pip install -c constraints.txt --no-deps --index-url "$TORCH_INDEX" torch
COPY . .
RUN pip install -c constraints.txt '.[parquet]'


FROM python:3.11-slim-bookworm

# The encoder is public, and commands that run as the owner of a mounted folder need to read it.
RUN useradd --uid 10001 --create-home replaydesk \
    && install -d -o replaydesk -m 700 /data \
    && install -d -o replaydesk -m 755 /encoder
COPY --from=build /opt/replaydesk /opt/replaydesk
ENV PATH=/opt/replaydesk/bin:$PATH \
    HF_HOME=/encoder \
    REPLAYDESK_DATA_DIR=/data \
    REPLAYDESK_HOST=0.0.0.0 \
    REPLAYDESK_PORT=8000
USER 10001
VOLUME /data /encoder
WORKDIR /data
EXPOSE 8000

# The first start downloads the encoder.
HEALTHCHECK --interval=15s --timeout=10s --start-period=10m \
    CMD ["python", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['REPLAYDESK_PORT'])); c.request('GET', '/ready'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["replaydesk"]
CMD ["serve"]
