FROM python:3.15-slim AS build
RUN python -m venv /opt/beadloop
ENV PATH=/opt/beadloop/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /source
COPY constraints.txt ./
# PyPI's torch for Linux brings gigabytes of CUDA, and beadloop's models run on the CPU.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --no-deps --constraint constraints.txt --index-url "$TORCH_INDEX" torch
COPY . .
RUN pip install --constraint constraints.txt .

FROM python:3.15-slim
COPY --from=build /opt/beadloop /opt/beadloop
RUN useradd --create-home --uid 10001 beadloop && install -d -o beadloop -g beadloop /lab /lab/beadloop-data
# The installed package is read-only to this user, so compiled kernels are kept with the data.
ENV PATH=/opt/beadloop/bin:$PATH NUMBA_CACHE_DIR=/lab/beadloop-data/numba PYTHONUNBUFFERED=1
USER 10001
WORKDIR /lab
VOLUME /lab/beadloop-data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/api/health', timeout=8)"]
ENTRYPOINT ["beadloop"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
