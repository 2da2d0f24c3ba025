FROM python:3.13-slim
COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[server,postgresql,mariadb,sftp]"
ENTRYPOINT ["fieldwright"]
