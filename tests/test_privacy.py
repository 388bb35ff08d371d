import os
import subprocess
import sys


def test_onnx_runtime_is_told_to_send_no_telemetry_before_it_is_loaded():
    script = (
        "import os, sys, rorqual;assert os.environ['ORT_DISABLE_TELEMETRY'] == '1' and 'onnxruntime' not in sys.modules"
    )
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
