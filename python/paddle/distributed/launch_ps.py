"""The launcher, with the defaults of a parameter-server job."""

from .launch import launch

if __name__ == "__main__":
    launch(nproc_per_node=2, server_num=2)
