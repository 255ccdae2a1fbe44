FROM python:3.13-slim-trixie AS build
RUN python -m venv /opt/errata
WORKDIR /source
COPY requirements.txt ./
RUN /opt/errata/bin/pip install --no-cache-dir --requirement requirements.txt
COPY pyproject.toml README.md ./
COPY scripts/compile_translations.py scripts/
COPY errors errors
COPY portal portal
COPY replay replay
COPY templates templates
RUN /opt/errata/bin/pip install --no-cache-dir --no-deps .

FROM python:3.13-slim-trixie
# For `errata backup` and `errata restore`. Its major version is that of the server in docker-compose.yml.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends postgresql-client-17 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home errata \
    && install --directory --owner errata --mode 700 /backups
COPY --from=build /opt/errata /opt/errata
ENV PATH=/opt/errata/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/errata
EXPOSE 8000
ENTRYPOINT ["errata"]
CMD ["web", "--host", "0.0.0.0", "--port", "8000"]
