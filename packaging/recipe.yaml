# rattler-build build --recipe packaging/recipe.yaml
package:
  name: rltrain
  version: 0.2.0

source:
  path: ..

build:
  script:
    - cmake -S . -B conda-build -G Ninja -DCMAKE_INSTALL_PREFIX=$PREFIX -DCMAKE_PREFIX_PATH=$PREFIX
      -DPython_EXECUTABLE=$PYTHON
    - cmake --build conda-build -j $CPU_COUNT
    - cmake --install conda-build

requirements:
  build:
    - gxx_linux-64 >=13,<16
    - sysroot_linux-64 2.28.*
    - cmake >=3.25
    - ninja
  host:
    - cli11 >=2.1,<3
    - fmt >=9
    - isa-l >=2.30,<3
    - libhwy >=1.0.3,<2
    - libiconv
    - libmujoco >=3.2,<4
    - libonnx >=1.16,<2
    - libprotobuf
    - libtorch 2.* cpu_generic*
    - mpich >=4
    - nanobind >=2.5,<3
    - nlohmann_json >=3.11,<4
    - python 3.12.*
    - spdlog >=1.10,<2
    - tomlplusplus ==3.3.0
  run:
    # For the model files of the MuJoCo tasks, and for environments of your own.
    - gymnasium >=1.1,<2
    - numpy >=1.24

tests:
  - script: sh smoke-test.sh rltrain mpiexec python
    files:
      recipe:
        - smoke-test.sh

about:
  summary: A fast reinforcement-learning trainer, configured in TOML
